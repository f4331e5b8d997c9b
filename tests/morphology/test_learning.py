"""Fine tags, features and lemmas, from a treebank to a parser's results."""

import json
import pickle
import random
import unicodedata
from dataclasses import replace
from itertools import product

import pytest

from tagstruct import load
from tagstruct.pipeline import Request
from tagstruct.treebank import Sentence

MORPHOLOGY = {"stems", "morphology", "inflection", "lemmas"}


def columns(results):
    return [(result.tags, result.fine_tags, result.features, result.lemmas) for result in results]


def gold(sentences):
    return [(s.tags, s.fine_tags, s.morphology, s.lemmas) for s in sentences]


def components(run):
    return {line["name"] for line in json.loads((run / "model/model.json").read_text())["components"]}


def test_new_words_get_every_column_and_agree_with_their_neighbours(parser, unseen):
    assert columns(parser.parse(s.words for s in unseen)) == gold(unseen)


def test_a_run_scores_the_columns(run):
    dev = json.loads((run / "metrics.json").read_text())["dev"]
    assert min(dev["fine_tag_accuracy"], dev["feature_accuracy"], dev["lemma_accuracy"]) > 90


def test_the_inputs_own_columns_are_ignored_unless_kept(parser, unseen):
    odd = replace(unseen[0], lemmas=("a", "b", "c", "d"), morphology=("New=Yes",) * 4, fine_tags=None)
    assert columns(parser.parse([odd])) == gold(unseen[:1])
    [kept] = parser.parse([odd], keep_tags=True)
    assert (kept.lemmas, kept.features, kept.fine_tags) == (odd.lemmas, odd.morphology, unseen[0].fine_tags)


def test_kept_tags_decide_the_other_columns(parser):
    sentences = [Sentence(("gebalbt", "x"), (tag, "NEW")) for tag in ("VERB", "NOUN")]
    verb, noun = parser.parse(sentences, keep_tags=True)
    assert (verb.fine_tags[0], verb.lemmas[0], verb.tags[1]) == ("V", "balben", "NEW")
    assert noun.features[0].startswith("Case=")


def test_alternatives_pieces_and_copies_have_the_columns(parser, unseen):
    [result] = parser.parse([unseen[0].words], k=3)
    assert result.alternatives and columns(result.alternatives[:1]) == gold(unseen[:1])
    [long] = parser.parse([unseen[0].words * 150])
    assert long.fallback and len(long.lemmas) == len(long.features) == len(long.fine_tags) == 600
    assert columns(pickle.loads(pickle.dumps(parser)).parse(unseen)) == gold(unseen)


def test_any_word_gets_a_lemma(parser):
    words = ["_", "get", "us", "İİom", "ßaz", "1 000", "x" * 5000, "\N{GRINNING FACE}", "\ud800"]
    [result] = parser.parse([words])
    assert all(lemma and lemma == lemma.strip() for lemma in result.lemmas)


def test_decomposed_accents_give_the_same_lemma(parser):
    words = ["Balbus", "gedalbt", "mélbom", "."]
    plain, decomposed = parser.parse([words, [unicodedata.normalize("NFD", word) for word in words]])
    assert plain.lemmas == decomposed.lemmas and plain.lemmas[2] == "mélbus"


@pytest.mark.parametrize(
    ("lacking", "left", "fields"),
    [
        (["lemmas", "fine_tags"], {"morphology", "inflection"}, {"features"}),
        (["morphology", "fine_tags"], {"stems", "lemmas"}, {"lemmas"}),
        (["morphology", "lemmas"], {"morphology", "inflection"}, {"fine_tags"}),
        (["morphology", "fine_tags", "lemmas"], set(), set()),
    ],
)
def test_a_column_that_the_treebank_lacks_has_no_component(learn, known, lacking, left, fields):
    run = learn([replace(sentence, **dict.fromkeys(lacking)) for sentence in known[:20]])
    assert components(run) & MORPHOLOGY == left
    [result] = load(run / "model").parse(known[:1])
    assert {name for name in ("fine_tags", "features", "lemmas") if getattr(result, name)} == fields


def test_given_columns_are_not_learned(learn, known):
    assert not components(learn(known[:20], "tags=given")) & MORPHOLOGY


def test_a_partly_annotated_treebank_teaches_no_empty_lemma(learn, known, unseen):
    partly = [replace(s, lemmas=None) if number % 3 else s for number, s in enumerate(known)]
    results = load(learn(partly, "tagger.batch_tokens=40") / "model").parse(unseen)
    assert [result.lemmas for result in results] == [sentence.lemmas for sentence in unseen]


def test_one_sentence_to_learn_from_is_enough(learn, known):
    [result] = load(learn(known[:2], "tagger.folds=4") / "model").parse(known[:1])
    assert result.lemmas == known[0].lemmas


@pytest.mark.parametrize(("column", "stage"), [("fine_tags", "morphology"), ("tags", "tagger")])
def test_a_word_has_few_options_among_hundreds_of_tags(learn, known, unseen, column, stage):
    def many(sentence):
        return replace(sentence, **{column: tuple(f"T-{word.lower()}" for word in sentence.words)})

    sentences = list(map(many, known))
    assert len({tag for sentence in sentences for tag in getattr(sentence, column)}) > 200
    parser = load(learn(sentences, "tagger.batch_tokens=40") / "model")
    pipeline = parser._pipeline
    request = Request(pipeline.spec.prunings["accurate"])
    batch = pipeline.annotate(pipeline.batch(unseen), request, until=stage)
    assert pipeline.components[stage].problem(batch, request.pruning).candidates.token.bincount().max() < 60
    right = [
        getattr(result, column) == getattr(result.sentence, column) for result in parser.parse(sentences)
    ]
    assert sum(right) > len(right) / 2


def test_the_content_of_a_file_chooses_the_model(learn, known):
    for settings, name in [((), "mst2"), (("model=mst1",), "mst1")]:
        run = learn(known[:10], *settings, name="my treebank, v2")
        assert json.loads((run / "config.json").read_text())["model"]["name"] == name


def test_a_list_of_lemmas_decides_among_the_edits(learn, write):
    """Nothing in a word's letters says whether its lemma ends in `e`."""

    def sentence(number, stem):
        lemmas = ("we", stem + "e" * (number % 2))
        arcs = {"heads": (2, 0), "relations": ("nsubj", "root")}
        return Sentence(("we", f"{stem}ed"), ("PRON", "VERB"), lemmas=lemmas, **arcs)

    stems = ["".join(letters) for letters in product("bdgkl", "aeiou", "lmn", "p")]
    sentences = [sentence(number, stem) for number, stem in enumerate(stems)]
    random.Random(0).shuffle(sentences)
    listed = write("lemmas.csv", "LEMMA,UPOS\n" + "".join(f"{s.lemmas[1]},VERB\n" for s in sentences))
    parser = load(learn(sentences[:50], f"data.lexicon={listed}", "tagger.batch_tokens=10") / "model")
    assert [r.lemmas for r in parser.parse(sentences[50:])] == [s.lemmas for s in sentences[50:]]
