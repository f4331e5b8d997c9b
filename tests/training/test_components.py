"""Lists of components, groups that learn together, and what a scorer's network may do."""

import json
import multiprocessing
import re
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tagstruct import load
from tagstruct.optim.descent import Descent
from tagstruct.treebank import format_tree
from tagstruct.treebank.reading import read_treebank

MINE = """
import torch
from torch import nn

from tagstruct.pipeline import Scorer


class Net(Scorer):
    '''Adds up an embedding for each role. It has frozen and tied weights, dropout, and scores in bf16.'''

    def __init__(self, schema):
        super().__init__()
        self.roles = schema.roles
        self.frozen = nn.Embedding.from_pretrained(torch.linspace(-1, 1, 512 * 8).view(512, 8))
        self.hashed, self.tied = nn.Embedding(512, 8), nn.Embedding(512, 8)
        self.tied.weight = self.hashed.weight
        self.out = nn.Sequential(nn.Dropout(0.5), nn.Tanh(), nn.Linear(8, 1))

    def forward(self, batch, parts):
        word = batch.tokens.columns["word"] % 512
        token = self.frozen(word) + self.hashed(word)
        scores = {}
        for name, part in parts.items():
            vectors = [
                token[part[role]] if table == "token" else self.tied(part[role] % 512)
                for role, table in self.roles[name].items()
            ]
            scores[name] = self.out(sum(vectors))[:, 0].bfloat16()
        return scores
"""
NET = "+model.scorer._target_=outside.Net", "optimizer=adam", "optimizer.lr=0.02"


@pytest.fixture(autouse=True)
def outside(folder, write, monkeypatch):
    write("outside.py", MINE)
    monkeypatch.syspath_prepend(Path.cwd())
    return __import__("outside")


def metrics(output="out"):
    return json.loads(Path(output, "metrics.json").read_bytes())


def parses_as_in_training(parser):
    worst = metrics()["breakdown"]["worst"]
    trees = [format_tree(result.tree) for result in parser.parse(entry["words"] for entry in worst)]
    return trees == [entry["predicted"]["tree"] for entry in worst] != []


def test_frozen_and_tied_weights_and_scores_in_bf16(train, outside):
    train(*NET, "model.passes=3", "model.batch_tokens=60")
    first, *_, last = metrics()["history"]["full"]
    assert last["loss"] < first["loss"]
    parser = load("out/model", scorer=outside.Net)
    net = parser._pipeline.components["full"].scorer
    assert torch.equal(net.frozen.weight.flatten(), torch.linspace(-1, 1, 512 * 8))
    assert net.tied.weight is net.hashed.weight
    assert parses_as_in_training(parser)


def test_dropout_is_off_after_a_cache_hit(train):
    train(*NET, "model.mix=0")
    assert "full: found in the cache" in train(*NET, "model.mix=0", "output=again")
    assert metrics("again")["breakdown"] == metrics()["breakdown"]


def test_a_group_learns_together_with_clipping_a_schedule_and_its_own_rates(train, write, monkeypatch):
    write(
        "mine/experiment/joint.yaml",
        """# @package _global_
defaults: [override /optimizer: adamw]
optimizer: {lr: 0.01, clip: 0.1, warmup: 0.25}
model:
  components:
    arcs: {group: top, scorer: {_target_: outside.Net}, lr: 0.03}
    labels: {group: top, scorer: {_target_: outside.Net}}
    full: {group: top, scorer: {_target_: outside.Net}, joins_at: 0.5}
""",
    )
    steps, step = [], Descent.step

    def watched(self):
        step(self)
        if self.clip:
            gradients = [weights.grad for weights in self.parameters if weights.grad is not None]
            rates = [group["lr"] for group in self.optimizer.param_groups]
            steps.append((len(gradients), float(torch.nn.utils.get_total_norm(gradients)), *rates))

    monkeypatch.setattr(Descent, "step", watched)
    train("+experiment=joint", "model.passes=2", "model.batch_tokens=60", "--config-dir=mine")
    assert list(metrics()["history"]) == ["tagger", "retagger", "spines", "top"]
    learning, norms, of_arcs, of_others = zip(*steps, strict=True)
    half, weights_each = len(steps) // 2, 3
    assert learning == (2 * weights_each,) * half + (3 * weights_each,) * half
    assert max(norms) == pytest.approx(0.1, rel=1e-3)
    assert of_arcs == pytest.approx([3 * rate for rate in of_others])
    peak = of_others.index(max(of_others))
    assert 0 < peak < half and 0.008 < of_others[peak] <= 0.01 and of_others[-1] < 0.002
    assert load_file("out/model/arcs/weights.safetensors")["scorer.out.2.bias"].isfinite().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model.components.arcs=null"], "'labels' needs arcs, which none before it gives"),
        (["+model.components.arcs.before=tagger"], "'arcs' needs tags"),
        (["model.components.full=null"], "needs a component that gives analyses"),
        (["model.components.spines=null"], "a parser of phrases needs a component that gives spines"),
        (["+model.components.full.scorer={type:network}"], "'full' needs vectors"),
        (["+model.components.arcs.before=nothing"], "before must be one of tokeniser, tagger, "),
        (["model.components.arcs.type=arks"], "model.components.arcs needs a _target_.* or a type: .*arcs"),
        (["+model.components.arcs.colour=red"], "model.components.arcs .*colour"),
        (["+model.components.arcs.passes=0"], "model.components.arcs.passes must be at least 1"),
        (["+model.components.mine._target_=torch.nn.Identity"], "must be a subclass of .*Component"),
        (["+model.components.tagger.group=a", "+model.components.arcs.group=a"], "must follow one another"),
        (["+features.tagger.tag.mine=[token.capital + tag]"], "token.capital"),
    ],
)
def test_a_wrong_list_of_components_is_refused_before_any_training(train, settings, message):
    assert re.search(message, train(*settings, status=1).splitlines()[-1])
    assert not Path("cache").exists()


def test_a_parser_goes_to_a_spawned_worker(tag_parser):
    sentences = [sentence.words for sentence in read_treebank("dev.mrg")]
    expected = [result.heads for result in tag_parser.parse(sentences)]  # It has been used, too.
    code = "[result.heads for result in parser.parse(sentences)]"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply_async(eval, (code, {"parser": tag_parser, "sentences": sentences}))
        assert found.get(timeout=300) == expected  # A pool would wait for ever for a worker that has died.
