"""Related treebanks, going on from a saved network, word lists, and a dev set of a few sentences."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tagstruct import load
from tagstruct.models import storage
from tagstruct.pipeline import Request
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank

NETWORK = (
    "cache=null",
    "encoder=compact",
    "model=biaffine",
    "encoder.size=48",
    "encoder.dropout=0.1",
    "optimizer.lr=1e-2",
)


@pytest.fixture
def tables(universal):
    return read_treebank(universal / "train.conllu")


@pytest.fixture
def saved(write):
    return lambda name, sentences: write(name, "".join(map(format_conllu, sentences)))


@pytest.fixture
def few(tables, saved, universal):
    """The settings of a treebank of five sentences."""
    return f"data.train={saved('few.conllu', tables[:5])}", f"data.dev={universal}/dev.conllu"


def metrics(output="out"):
    return json.loads(Path(output, "metrics.json").read_bytes())


def predicted(column):
    return {cell for s in read_treebank("out/predictions/dev.conllu") for cell in getattr(s, column) or ()}


def renamed(sentences, column, names):
    columns = [tuple(names.get(cell, cell) for cell in getattr(s, column)) for s in sentences]
    return [
        replace(s, conll_lines=None, **{column: cells}) for s, cells in zip(sentences, columns, strict=True)
    ]


@pytest.mark.parametrize(
    "model", [["model=mst2"], ["model=transition"], [*NETWORK, "model.passes=12"]], ids=str
)
def test_a_related_treebank_helps_and_lends_no_label(train, few, tables, saved, model):
    train(*few, *model, "output=alone")
    foreign = renamed(renamed(tables[100:], "relations", {"amod": "theirs"}), "tags", {"ADV": "THEIRS"})
    foreign = [
        replace(s, lemmas=("theirs",) * len(s.words), fine_tags=("THEIRS",) * len(s.words)) for s in foreign
    ]
    train(*few, *model, f"data.related={saved('related.conllu', foreign)}")
    assert metrics()["dev"]["las"] > metrics("alone")["dev"]["las"] + 5
    assert not {"theirs", "THEIRS"} & set().union(
        *map(predicted, ["relations", "tags", "fine_tags", "lemmas"])
    )
    dev = read_treebank("out/predictions/dev.conllu")
    assert [result.heads for result in load("out/model").parse([s.words for s in dev])] == [
        s.heads for s in dev
    ]


def test_related_phrases_help_and_are_learned_once(train, write, trees):
    write("train.mrg", "".join(trees[:5]))
    write("related.mrg", "".join(trees[100:180]))
    train("output=alone")
    train("data.related=related.mrg")
    assert metrics()["dev"]["f1"] > metrics("alone")["dev"]["f1"] + 5
    write("train.mrg", "".join(trees[:6]))
    before, _, after = train("data.related=related.mrg").partition("going on from the related")
    assert "full: found in the cache" in before and "found in the cache" not in after


def test_an_inherited_feature_has_its_score_whatever_the_numbers_of_the_symbols(train, few, tables, saved):
    related = saved("related.conllu", tables[100:140])
    train("data.train=null", few[1], f"data.related={related}", "tags=given", "output=draft")
    train(*few, f"data.related={related}", "tags=given", "output=own")
    theirs, ours = storage.load("draft/model"), storage.load("own/model")
    assert ours.inventory.labels != theirs.inventory.labels[: len(ours.inventory.labels)]
    labeller = ours.components["labels"]
    assert labeller.scorer.inherit(theirs.components["labels"].scorer, False)
    labeller.scorer.train()
    batch = theirs.annotate(
        theirs.batch(tables[:3], True), Request(theirs.spec.prunings["accurate"], True), "labels"
    )
    problem = theirs.components["labels"].problem(batch, theirs.spec.prunings["accurate"])
    part, numbers = problem.parts["label"], {label: n for n, label in enumerate(ours.inventory.labels)}
    label = torch.tensor([numbers.get(theirs.inventory.labels[n], -1) for n in part["label"]])
    shared = {role: column[label >= 0] for role, column in {**part, "label": label}.items()}
    torch.testing.assert_close(
        labeller.scorer(batch, {"label": shared})["label"], problem.scores()[label >= 0]
    )


def test_with_no_sentences_of_ones_own_there_is_a_draft(
    tagstruct, tables, write, briefly, monkeypatch, universal
):
    write("data/UD_Old_Norse-Saga/non_saga-ud-test.conllu", "".join(map(format_conllu, tables[:60])))
    monkeypatch.setenv("TAGSTRUCT_DATA", "data")
    tagstruct("train", "data.related=Old_Norse-Saga", "output=out", *briefly)
    assert metrics()["dev"]["sentences"] == 6
    [result] = load("out/model").parse_text("She opened the door.")
    assert result.relations and not result.lemmas and not result.fine_tags
    dev = f"data.dev={universal}/dev.conllu"
    tagstruct("train", "data.related=Old_Norse-Saga", dev, "output=scored", *briefly)
    assert metrics("scored")["dev"]["sentences"] == 30
    assert "after Old\\_Norse-Saga" in tagstruct("info", "scored/model")


def test_a_related_treebank_has_nothing_that_is_scored(train, few, universal, saved, tables):
    assert "only sentences of your own" in train(*few, f"data.related={universal}/dev.conllu", status=1)
    both = saved("both.conllu", [*read_treebank(universal / "dev.conllu"), *tables[100:110]])
    assert "left out 30 related sentence(s)" in train(*few, f"data.related={both}")
    assert "cannot be mixed" in train(*few, "data.related=train.mrg", "output=other", status=1)


@pytest.mark.parametrize("encoder", ["compact", "pretrained"])
def test_init_takes_the_network_from_the_model_and_learns_new_labels(
    train, few, tables, saved, tiny_encoder, encoder
):
    small = [*NETWORK, "model.passes=8"]
    if encoder == "pretrained":
        small = ["encoder=pretrained", f"encoder.name={tiny_encoder}", "cache=null", *small[3:], "model=mst1"]
    train(
        f"data.train={saved('large.conllu', tables[100:])}",
        few[1],
        *small,
        "model.batch_tokens=100",
        "output=first",
    )
    shutil.make_archive("first", "zip", "first/model")
    names = {"det": "article"}
    relabelled = saved("own.conllu", renamed(tables[:12], "relations", names))
    dev = saved("dev.conllu", renamed(read_treebank(few[1].partition("=")[2]), "relations", names))
    messages = train(
        f"data.train={relabelled}",
        f"data.dev={dev}",
        "init=first.zip",
        "cache=null",
        "model.passes=25",
        "optimizer.lr=1e-2",
    )
    assert "afresh" not in messages
    assert "article" in predicted("relations") and "det" not in predicted("relations")
    train(f"data.train={relabelled}", f"data.dev={dev}", *small, "output=alone")
    assert metrics()["dev"]["las"] > metrics("alone")["dev"]["las"] + 5
    assert "another encoder" in train(*few, "init=first.zip", "encoder=none", "output=other", status=1)


def test_init_implies_the_users_files_and_the_models_components(tagstruct, few):
    assert "BiaffineParser" in tagstruct("train", "init=english", few[0], "--plan")


def test_english_keeps_what_it_knew_and_learns_a_new_relation(train, tagstruct, saved, tables):
    english = load("english")
    parses = [result._as_sentence() for result in english.parse([s.words for s in tables[:40]])]
    parses = renamed(parses, "relations", {"advmod": "manner"})
    data = f"data.train={saved('own.conllu', parses[:30])}", f"data.dev={saved('dev.conllu', parses[30:])}"
    assert "with its labels and words" in train(*data, "init=english", "model.passes=20", "cache=null")
    assert metrics()["dev"]["las"] > 90 and "manner" in predicted("relations")
    text = "Wow, the geese didn't know that you'd bought 3 mice."
    [before], [after] = (parser.parse_text(text) for parser in (english, load("out/model")))
    assert (after.words, after.lemmas, after.tags) == (before.words, before.lemmas, before.tags)
    assert "going on from english" in tagstruct("info", "out/model")


def test_a_linear_model_trains_afresh_and_says_so(train, weights, tag_model):
    train("output=plain")
    assert "train afresh" in train(f"init={tag_model}")
    assert weights("out") == weights("plain")
    assert "is not a model" in train("init=missing", "output=other", status=1)


def listing(sentences, header=("FORM", "LEMMA", "UPOS", "XPOS", "FEATS")):
    fields = {"FORM": "words", "LEMMA": "lemmas", "UPOS": "tags", "XPOS": "fine_tags", "FEATS": "morphology"}
    rows = {
        row: None
        for s in sentences
        for row in zip(*(getattr(s, fields[name]) or "_" * len(s.words) for name in header), strict=True)
    }
    return "".join("\t".join(row) + "\n" for row in (header, *rows))


@pytest.mark.parametrize(
    ("header", "gains", "model"),
    [
        ("FORM LEMMA UPOS XPOS FEATS", "tag fine_tag feature lemma", ()),
        ("FORM LEMMA UPOS XPOS FEATS", "tag fine_tag feature", (*NETWORK, "model.passes=10")),
        ("UPOS FORM", "tag", ()),
        ("FORM LEMMA", "lemma", ()),
    ],
    ids=str,
)
def test_a_word_list_helps_with_each_of_its_columns(train, few, tables, write, header, gains, model):
    train(*few, *model, "output=alone")
    train(*few, *model, f"data.lexicon={write('words.tsv', listing(tables[5:], header.split()))}")
    for key in gains.split():
        errors, before = (100 - metrics(run)["dev"][f"{key}_accuracy"] for run in ("out", "alone"))
        assert errors < 0.85 * before
    dev = read_treebank("out/predictions/dev.conllu")
    assert [result.tags for result in load("out/model").parse([s.words for s in dev])] == [
        s.tags for s in dev
    ]


def test_a_list_of_the_training_words_is_not_trusted_at_all(train, few, tables, write, weights):
    train(*few, "output=alone")
    train(*few, f"data.lexicon={write('words.tsv', listing(tables[:5]))}")
    assert weights("out") == weights("alone")


def test_a_list_teaches_the_parser_nothing(train, few, tables, write, weights):
    """With given tags, what the tagger learns does not reach the parser."""
    options = "tags=given", "optimizer=perceptron", "model.batch_tokens=1", "pruner.batch_tokens=1"
    train(*few, *options, "output=alone")
    tags = {tag for sentence in tables[:5] for tag in sentence.tags}
    words = listing([sentence for sentence in tables if set(sentence.tags) <= tags], ("FORM", "UPOS"))
    train(*few, *options, f"data.lexicon={write('words.tsv', words)}")
    assert weights("out")["tagger"] != weights("alone")["tagger"]
    assert metrics()["history"]["full"] == metrics("alone")["history"]["full"]


def test_sentences_with_only_tags_help_and_are_not_held_out(train, tables, saved):
    tagged = [replace(s, conll_lines=None, heads=None, relations=None) for s in tables[20:115]]
    messages = train(
        f"data.train={saved('mixed.conllu', tables[:20] + tagged)}", "data.dev=null", "pruner.folds=2"
    )
    assert "the last 2 of its other 20" in messages
    train(
        f"data.train={saved('trees.conllu', tables[:20])}", "data.dev=null", "pruner.folds=2", "output=trees"
    )
    assert metrics()["dev"]["las"] >= metrics("trees")["dev"]["las"]


def test_a_list_informs_the_tokeniser_and_a_parser_of_phrases(train, few, write):
    words = write("words.csv", "Form;Xpos\nrock'n'roll;nn.\napprox.;RB\nwow;UH\n")
    assert "such as UH" in train(f"data.lexicon={words}", "output=phrases")
    [result] = load("phrases/model").parse([["We", "left", "wow", "."]])
    assert result.tags[2] == "UH" and result.tree
    forms = write("forms.txt", "FORM\nyes/no\napprox.\n")
    train(*few, f"data.lexicon={forms}")
    words = [
        word
        for result in load("out/model").parse_text("We saw approx. ten yes/no signs.")
        for word in result.words
    ]
    assert words[2:5] == ["approx.", "ten", "yes/no"]
    assert "not the treebank's" in train(
        *few, f"data.lexicon={write('a.csv', 'FORM,UPOS' + chr(10) + 'a,n.')}", "output=x", status=1
    )


def test_a_tiny_dev_set_picks_no_pass_and_gets_an_interval(train, weights, write, trees):
    messages = train("model.passes=3")
    assert "dev has only 6 sentence(s), so its f1 could be from" in messages
    assert "would help most is encoder=pretrained" in messages
    low, high = map(float, messages.partition("could be from ")[2].split()[:3:2])
    assert low < metrics()["dev"]["f1"] - 5 < metrics()["dev"]["f1"] + 5 < high
    write("dev.mrg", "".join(trees[40:43]))
    train("model.passes=3", "output=other")
    first, second = (storage.load(f"{name}/model").components["full"].scorer for name in ("out", "other"))
    assert torch.equal(first.module.codes, second.module.codes)
