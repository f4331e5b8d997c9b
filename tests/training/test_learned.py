"""What a model has learned gets no score, and the model gives away no text."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from tagstruct import load
from tagstruct.models.sketch import Sketch, letters_of
from tagstruct.training.learned import sources_of, why_not_scored
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank

NETWORK = "model=biaffine", "encoder=compact", "encoder.size=16", "features.lexicon.common=1", "cache=null"


@pytest.fixture
def tables(universal):
    return read_treebank(universal / "train.conllu")


@pytest.fixture
def saved(write):
    return lambda name, sentences: write(name, "".join(map(format_conllu, sentences)))


def metrics(output="out"):
    return json.loads(Path(output, "metrics.json").read_bytes())


def test_one_file_as_train_dev_and_test(train, tagstruct):
    said = train("data.dev=train.mrg", "data.test=train.mrg", "model.passes=2")
    assert "the dev set gets no score" in said and "100% of it is in the training sentences" in said
    assert not {"dev", "test", "dev_text"} & set(metrics()) and "dev f1" not in str(metrics()["history"])
    assert "Test: no score, since 100%" in tagstruct("info", "out/model")
    assert "has no score for dev" in tagstruct("report", "out", "-o", "-")
    assert next(load("out/model").parse([["We", "left"]])).tree


def test_a_few_repeats_are_scored_and_a_new_test_set_is_too(train, trees, write):
    train(f"data.dev={write('some.mrg', ''.join(trees[23:40]))}")
    assert metrics()["dev"]["sentences"] == 17
    train("data.dev=train.mrg", "data.test=dev.mrg", "overwrite=true")
    assert "dev" not in metrics() and metrics()["test"]["f1"] > 0


def test_what_any_ancestor_learned(train, tagstruct, tables, saved, caplog):
    old, middle, new, dev = (saved(f"{n}.conllu", tables[30 * n : 30 * n + 30]) for n in range(4))
    card = "card.licence=mit", "card.notes=Thanks to the makers."
    train(*NETWORK, f"data.train={old}", f"data.dev={dev}", *card, "output=first")
    train("init=first/model", f"data.train={middle}", f"data.dev={dev}", "output=second")
    assert "las" in metrics("second")["dev"]

    said = train(
        "init=second/model",
        f"data.train=[{old},{new}]",
        f"data.dev={dev}",
        f"data.test={middle}",
        "data.folds=2",
    )
    assert "data.folds gives no score" in said and "learned by second" in said
    assert "las" in metrics()["dev"] and set(metrics()["unscored"]) == {"test", "folds"}
    assert not {"test", "cross_validation"} & set(metrics())
    card = tagstruct("info", "out/model")
    assert "license: mit" in card and "It comes from first" in card and "Thanks to the makers" in card

    teacher = "teacher=first/model", f"data.unlabelled={middle}"
    train(*NETWORK, *teacher, f"data.train={new}", f"data.dev={old}", "output=student")
    assert "learned by first" in metrics("student")["unscored"]["dev"]

    tagstruct("review", "second/model", old)
    assert "add --cross-validate" in caplog.text
    tagstruct("review", "second/model", saved("few.conllu", tables[:10]), "--cross-validate")
    assert "start afresh" in caplog.text


def test_english_knows_its_treebank_from_that_treebanks_dev_set(corpus):
    splits, sources = (
        corpora.ewt(corpus("UD_English-EWT")),
        sources_of({"it": load("english")._pipeline.card}),
    )
    assert why_not_scored(splits.dev, splits.train, sources) is None
    assert "100%" in why_not_scored(splits.train[27:30], splits.train[:27], sources)


def test_a_sketch_shows_a_rate_and_confirms_no_sentence():
    rng = random.Random(0)
    learned, new = ([Sentence((str(rng.random()),)) for _ in range(2_000)] for _ in range(2))
    sources = {"it": [sketch := Sketch.of(learned)]}
    assert 0.2 < sketch.look_up(letters_of(sentence.words) for sentence in new)[0].mean() < 0.3
    assert not any(why_not_scored([sentence], new[:5], sources) for sentence in learned[:50])
    assert sum(bool(why_not_scored(new[i : i + 20], [], sources)) for i in range(0, 2_000, 20)) <= 2
    assert why_not_scored(learned[:100] + new[:900], [], sources) is None
    assert 45 < int(re.search(r"\d+", why_not_scored(learned[:500] + new[:500], [], sources))[0]) < 55


def test_each_entry_gives_its_tenth(tables, saved):
    old, new = saved("old.conllu", tables[:200]), saved("new.conllu", tables[200:])
    assert corpora.files([old, new]).dev == tables[180:200] + tables[236:]


def test_a_model_holds_no_order_no_address_and_no_long_number(train, tagstruct, tables, saved):
    secret = "Zelda Quorn of zq@clinic.org , www.clinic.org/zq , 078-05-1120 , 4481926 has Addison"
    words = tuple(secret.split())
    heads, blank = (0, *[1] * (len(words) - 1)), ("X",) * len(words)
    planted = Sentence(
        words, blank, blank, words, heads=heads, relations=("root", *["dep"] * (len(words) - 1))
    )
    texts = []
    for name, sentences in {"a": [planted] * 3 + tables[:30], "b": tables[29::-1] + [planted] * 3}.items():
        train(
            f"data.train={saved(f'{name}.conllu', sentences)}",
            f"data.dev={saved('dev.conllu', tables[40:44])}",
            f"output={name}",
        )
        stored = b"".join(path.read_bytes() for path in Path(name, "model").rglob("*") if path.is_file())
        assert not any(text in stored for text in (b"clinic", b"078-05", b"4481926"))
        pipeline = load(f"{name}/model")._pipeline
        tables_of_words = [list(pipeline.spec.lexicon.counts), list(pipeline.spec.lexicon.usual)]
        texts.append(
            tables_of_words + [pipeline.components[n].dictionary.entries for n in ("stems", "lemmas")]
        )
    assert texts[0] == texts[1]
    assert "even names that occur once" in tagstruct("info", "a/model")


def lemma_of(model, word):
    [result] = load(model).parse([Sentence(("She", word), ("PRON", "VERB"))], keep_tags=True)
    return result.lemmas[1]


def test_a_list_wins_then_gold_and_a_guess_is_no_entry(train, tables, saved, write):
    def having(word, lemma, times):
        columns = ("PRON", "VERB"), ("PRP", "VBD"), ("she", lemma), ("_", "Tense=Past")
        return [Sentence(("She", word), *columns, heads=(2, 0), relations=("nsubj", "root"))] * times

    dev = f"data.dev={saved('dev.conllu', tables[40:44])}"
    gold = saved("gold.conllu", tables[:30] + having("fed", "f", 9) + having("fled", "fl", 9))
    guesses = f"data.unlabelled={saved('guesses.conllu', having('wiped', 'wi', 9))}", "student.parsed=true"
    train(*NETWORK, f"data.train={gold}", dev, *guesses, "output=first")
    assert "wiped" not in load("first/model")._pipeline.components["lemmas"].dictionary.by_word

    mine = saved("mine.conllu", tables[:30] + having("fed", "feed", 1) + having("fled", "flee", 1))
    listed = write("words.csv", "FORM,LEMMA\nfed,feed\nsaid,SAY\n")
    train(
        "init=first/model", f"data.train={mine}", dev, f"data.lexicon={listed}", NETWORK[3], "output=second"
    )
    assert [lemma_of("second/model", word) for word in ("fed", "said")] == ["feed", "SAY"]
    entries = load("second/model")._pipeline.components["lemmas"].dictionary.by_word["fled"]
    assert [entry.lemma for entry in entries] == ["flee"]

    bare = saved("bare.conllu", [replace(s, lemmas=None, conll_lines=None) for s in tables[:10]])
    train("init=second/model", f"data.train={bare}", dev, "output=third")
    before, after = (load(f"{run}/model")._pipeline.components["lemmas"] for run in ("second", "third"))
    assert after.dictionary.entries == before.dictionary.entries and lemma_of("third/model", "said") == "SAY"


def test_going_on_from_a_compact_labeller(train, tables, write):
    def columns(name, sentences, label):
        rows = ("".join(f"{w} {label(t)}\n" for w, t in zip(s.words, s.tags, strict=True)) for s in sentences)
        return f"data.{name}={write(f'{name}.txt', chr(10).join(rows))}"

    data = columns("train", tables[:30], str), columns("dev", tables[30:35], str), "data.columns=[word,tag]"
    train(*data, "encoder=compact", "encoder.size=16", "features.lexicon.common=1", "output=first")
    assert "with its labels" in train(*data, "init=first/model", "output=second")
    data = columns("train", tables[:30], str.lower), columns("dev", tables[30:35], str.lower), data[2]
    assert "with only the labels" in train(*data, "init=first/model", "output=third")


def test_a_given_column_is_not_learned(train):
    assert "are an input" in train("model=chain", "tags=given", status=1)
