"""Training over the compact encoder: with each kind of data, and from a teacher's vectors."""

import json
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tagstruct import load
from tagstruct.components.text.distillation import VectorDistillation
from tagstruct.pipeline import Request
from tagstruct.treebank import Sentence, corpora, format_tree, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import phrase_spans, tree_of

COMPACT = "encoder=compact", "encoder.size=32"
LEARNS = *COMPACT, "model.passes=6", "model.batch_tokens=100", "optimizer.lr=2e-2"


def dev_scores(output="out"):
    return json.loads(Path(output, "metrics.json").read_bytes())["dev"]


@pytest.fixture
def taught(train, tiny_encoder):
    """The settings of a student whose teacher has vectors."""
    train(
        "model=span",
        "encoder=pretrained",
        f"encoder.name={tiny_encoder}",
        "encoder.size=12",
        "output=teacher",
    )
    Path("text.tok").write_text("".join(" ".join(s.words) + "\n" for s in corpora.demo().test), "utf-8")
    return "model=span", "teacher=teacher/model", "data.unlabelled=text.tok"


def test_a_student_learns_its_teachers_vectors_from_disk(train, taught, weights, monkeypatch):
    errors, real = [], VectorDistillation.example

    def watched(self, batch, request):
        assert all(s._vectors.shape == (len(s.words), 12) for s in batch.sentences)
        assert not any(s._vectors.untyped_storage().resizable() for s in batch.sentences)  # They are mapped.
        example = real(self, batch, request)
        errors.append(float(example.log_partition(example.scores().detach())) / len(example.table))
        return example

    monkeypatch.setattr(VectorDistillation, "example", watched)
    train(*taught, *LEARNS)
    assert sum(errors[-5:]) < 0.8 * sum(errors[:5])
    assert len(weights("out")["imitation"]) < 100 and next(load("out/model").parse([["Go"]])).tree

    monkeypatch.setattr("tagstruct.training.transfer.distillation.Teacher._parse", None)
    train(*taught, *COMPACT, "output=again")


def test_an_interrupted_student_goes_on_to_the_same_weights(train, taught, weights, on_message):
    def interrupt():
        raise KeyboardInterrupt

    settings = *taught, *COMPACT, "model.passes=2"
    train(*settings, "output=whole", "cache=null")
    with on_message("network, pass 1", interrupt):
        train(*settings, status=130)
    assert "going on from a checkpoint" in train(*settings)
    assert weights("out") == weights("whole")


def test_with_no_vectors_to_imitate_it_learns_from_trees_alone(train, taught, tag_model, weights):
    train(*taught, *COMPACT, "encoder.imitation=0")
    train(taught[0], taught[2], *COMPACT, f"teacher={tag_model}", "output=linear")
    assert "imitation" not in weights("out") | weights("linear")


def test_the_saved_model_is_the_one_that_was_scored_and_is_small(train, tagstruct):
    train("model=span", *LEARNS)
    tagstruct("parse", "out/model", "dev.mrg", "-o", "parsed.mrg")
    assert json.loads(tagstruct("evaluate", "dev.mrg", "parsed.mrg", "--json"))["f1"] == dev_scores()["f1"]
    encoder = load("out/model")._pipeline.components["encoder"]
    floats = sum(weights.numel() for weights in encoder.parameters())
    assert Path("out/model/encoder/weights.safetensors").stat().st_size < 2.5 * floats


@pytest.mark.usefixtures("scoring_what_was_learned")
def test_a_span_parser_learns_function_tags(train, write, trees):
    write("train.mrg", "".join(trees[:60]).replace("(S (NP ", "(S (NP-SBJ "))
    train("model=span", *LEARNS, "model.function_tags=true", "data.dev=train.mrg")
    assert dev_scores()["function_f1"] > 80


def test_given_tags_are_read(train, universal):
    data = [f"data.{split}={universal / split}.conllu" for split in ("train", "dev")]
    train("model=biaffine", *data, *LEARNS, "model.passes=2", "tags=given")
    parser, dev = load("out/model"), list(read(universal / "dev.conllu"))
    assert "lemmas" not in next(parser.parse(dev, keep_tags=True)).layers
    wrong = [replace(s, tags=("X",) * len(s.words), fine_tags=None, morphology=None) for s in dev]
    right, misled = (
        sum(
            a == b
            for r in parser.parse(sentences, keep_tags=True)
            for a, b in zip(r.heads, r.sentence.heads, strict=True)
        )
        for sentences in (dev, wrong)
    )
    assert right > misled


@pytest.mark.parametrize(("model", "measure"), [("span", "f1"), ("biaffine", "uas")])
def test_partial_annotation_adds_to_a_few_whole_trees(train, write, universal, model, measure):
    rng = random.Random(0)

    def text(sentence, share):
        if model == "biaffine":
            return format_conllu(
                sentence, {"heads": [h if rng.random() < share else "_" for h in sentence.heads]}
            )
        some = [phrase for phrase in phrase_spans(sentence.tree) if rng.random() < share]
        line = format_tree(tree_of(TOP, sentence.tree.pos(), some))
        return f"{line}\n" if share == 1 else f"(_ {line[5:]}\n"

    sentences = corpora.demo().train if model == "span" else list(read(universal / "train.conllu"))
    few, partial = "".join(text(s, 1) for s in sentences[:8]), "".join(text(s, 0.7) for s in sentences[8:120])
    dev = write("held_out", "".join(text(s, 1) for s in sentences[200:]))
    for name, trees_used in ("alone", few), ("helped", few + partial):
        train(
            f"model={model}",
            *LEARNS,
            f"data.train={write(f'{name}.in', trees_used)}",
            f"data.dev={dev}",
            f"output={name}",
        )
    assert dev_scores("helped")[measure] > dev_scores("alone")[measure] + 10


@pytest.mark.usefixtures("scoring_what_was_learned")
def test_crossing_arcs_are_learned_by_lifting(train, write):
    rows = [("hearing", 2, "nsubj"), ("came", 0, "root"), ("on", 4, "case"), ("it", 1, "nmod")]
    table = "".join(f"{i}\t{w}\t_\tX\t_\t_\t{h}\t{r}\t_\t_\n" for i, (w, h, r) in enumerate(rows, 1)) + "\n"
    path = write("crossing.conllu", table * 30)
    train("model=biaffine", *LEARNS, "model.batch_tokens=20", f"data.train={path}", f"data.dev={path}")
    assert dev_scores()["las"] == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("model=span", "add encoder=compact"),
        ("model=span encoder=compact rerank=trees", "leave out rerank"),
        ("encoder=compact encoder.size=7", "encoder.size must be"),
        ("encoder=compact encoder.features=0", "encoder.features must be"),
        ("encoder=compact encoder.imitation=-1", "encoder.imitation must be"),
    ],
)
def test_a_bad_setting_gets_a_short_message(train, settings, message):
    assert message in train(*settings.split(), status=1).splitlines()[-1]


@pytest.mark.parametrize("model", ["span", "biaffine", "tag"])
def test_it_trains_on_cuda(train, model):
    train(f"model={model}", *LEARNS, "device=cuda")
    assert dev_scores()["uas"] > 30


@pytest.mark.parametrize("model", ["span", "biaffine"])
def test_a_dense_parser_asks_for_an_encoder(train, model):
    assert "add encoder=compact" in train(f"model={model}", status=1)


def test_a_span_parser_reads_given_tags(train):
    train("model=span", *LEARNS, "tags=given")
    parser, words = load("out/model"), ("The", "bank", "cut", "jobs", ".")
    given = [Sentence(words, tuple(tags.split())) for tags in ("DT NN VBD NNS .", "DT JJ NN VBZ .")]
    first, second = parser.parse(given, keep_tags=True, probabilities=True)
    assert first.log_probability != second.log_probability

    in_a_table = Sentence(words, ("DET", "NOUN", "VERB", "NOUN", "PUNCT"), fine_tags=given[0].tags)
    [third] = parser.parse([in_a_table], keep_tags=True, probabilities=True)
    assert third.tree == first.tree and third.log_probability == pytest.approx(
        first.log_probability, abs=1e-4
    )


def test_given_tags_reach_a_network_with_a_pruner(train):
    train("model=mst2", *LEARNS, "model.mix=0")
    parser, words = load("out/model"), ("The", "bank", "cut", "jobs", ".")
    request = Request(parser._pipeline.spec.prunings["accurate"], keep_tags=True)
    given = [Sentence(words, tuple(tags.split())) for tags in ("DT NN VBD NNS .", "DT JJ NN VBZ .")]
    batch = parser._pipeline.annotate(parser._pipeline.batch(given, keep_tags=True), request)
    assert not torch.allclose(*batch.tokens.split(batch.vectors), atol=0.01)


def test_the_probabilities_of_a_span_parsers_heads():
    parser = load(Path(__file__).parents[1] / "release/0.3/runs/span/model")
    words = parser.tokenisation.words("His brother sold the farm to a young family by the end of the year.")
    one, several = (next(parser.parse([words], probabilities=True, k=k)) for k in (1, 100))
    assert one.probabilities == several.probabilities
    assert one.probabilities == list(parser.parse([["Hi"], words], probabilities=True))[1].probabilities

    [short] = parser.parse([["She", "sold", "it"]], probabilities=True)
    [every] = parser.parse([short.words], k=1000)
    for word, (head, probability) in enumerate(zip(short.heads, short.probabilities, strict=True)):
        shares = {True: 0.0, False: 0.0}
        for parse in every, *every.alternatives:
            shares[parse.heads[word] == head] += math.exp(parse.log_probability)
        assert shares[True] - 0.1 < probability < 1 - shares[False] + 0.1
