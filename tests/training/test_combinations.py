"""Every pair of choices that the config accepts trains, saves, loads and parses."""

import json
from itertools import combinations, product
from pathlib import Path

import pytest

from tagstruct import load
from tagstruct.grammar.projective import arcs_cross

QUICK_TEACHER = "student.teacher_settings=[tagger.folds\\=0,pruner.folds\\=0,model.passes\\=1]"
CHOICES = {
    "model": ["tag", "mst1", "mst2", "transition", "span", "biaffine"],
    "encoder": ["none", "pretrained", "compact"],
    "rerank": ["none", "trees"],
    "stack": ["none", "transition", "mst2"],
    "student": [False, True],
    "folds": [False, True],
    "aids": [False, True],
}
GUIDED = {"none": CHOICES["model"], "transition": ["mst1", "mst2"], "mst2": ["transition"]}


def is_accepted(job):
    if job["model"] in ("span", "biaffine") and (job["encoder"] == "none" or job["rerank"] != "none"):
        return False
    return job["model"] in GUIDED[job["stack"]] and "none" in (job["stack"], job["encoder"])


def jobs_with_every_pair():
    """Chosen greedily, and the lighter of two that add as many pairs."""
    jobs = [dict(zip(CHOICES, values, strict=True)) for values in product(*CHOICES.values())]
    jobs = list(filter(is_accepted, jobs))
    missing = {pair for job in jobs for pair in combinations(job.items(), 2)}
    while missing:
        job = max(jobs, key=lambda job: len(missing.intersection(combinations(job.items(), 2))))
        missing.difference_update(combinations(job.items(), 2))
        yield job


@pytest.mark.parametrize(
    "job", list(jobs_with_every_pair()), ids=lambda job: "-".join(map(str, job.values()))
)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_combination(train, write, trees, universal, tiny_encoder, job, device):
    settings = [f"device={device}", *(f"{key}={job[key]}" for key in ("model", "encoder", "rerank", "stack"))]
    if job["model"] in ("tag", "span"):
        write("train.mrg", "".join(trees[:10]))
        related, words = write("related.mrg", "".join(trees[50:56])), "FORM,XPOS\nnobody,NN\n"
    else:
        tables = [f"{table}\n\n" for table in (universal / "train.conllu").read_text("utf-8").split("\n\n")]
        settings += [f"data.train={write('a.conllu', ''.join(tables[:10]))}"]
        settings += [f"data.dev={write('b.conllu', ''.join(tables[10:13]))}"]
        related, words = write("c.conllu", "".join(tables[50:56])), "FORM,UPOS,LEMMA\nminded,VERB,mind\n"
    if job["aids"]:
        settings += [f"data.related={related}", f"data.lexicon={write('words.csv', words)}"]
    if job["encoder"] != "none":
        settings += [f"pretrained={tiny_encoder}", "encoder.size=16"]
    if job["rerank"] != "none":
        settings += [f"rerank.{kind}={{folds:2,k:4,passes:1}}" for kind in ("phrases", "dependencies")]
    if job["stack"] != "none":
        settings += ["stack.folds=2", "stack.passes=1"]
    if job["student"]:
        write("text.txt", "The ferry left the harbour.\nShe opened the door.\n")
        settings += ["data.unlabelled=text.txt", QUICK_TEACHER]
    train(*settings, *["data.folds=2"] * job["folds"])

    metrics, parser = json.loads(Path("out/metrics.json").read_bytes()), load("out/model", device)
    assert ("cross_validation" in metrics) == job["folds"]
    worst = metrics["breakdown"]["worst"]
    for entry, result in zip(worst, parser.parse(entry["words"] for entry in worst), strict=True):
        assert result.heads.count(0) == 1 and not arcs_cross(result.heads)
        assert list(result.heads) == entry["predicted"].get("heads", list(result.heads))
    assert next(parser.parse_text("Nobody minded.")).text == "Nobody minded."
