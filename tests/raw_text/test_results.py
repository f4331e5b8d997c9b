"""`parse_text`, and what its results offer."""

from itertools import count, islice
from xml.etree import ElementTree

import pytest
from nltk import Tree

from tagstruct import UserError
from tagstruct.grammar import HeadRules, extract
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.formalisms import Phrases
from tagstruct.treebank import Sentence
from tagstruct.treebank.reading import read_text

TREE = "(TOP (S (NP (NP (DT The) (NN ferry)) (PP (IN of) (NP (NNP Al)))) (VP (VBD left)) (. .)))"


def parsed(sentence, tree=TREE):
    return Phrases().result(sentence, Analysis(extract(Tree.fromstring(tree), HeadRules.collins())))


def test_offsets_are_in_each_results_own_string(tag_parser):
    texts = ["The ferry left.\r\nNobody minded.", "", " \n", "\n\n  It’s late"]
    results = list(tag_parser.parse_text(iter(texts)))
    assert [(r.document, r.text) for r in results] == [
        (0, "The ferry left."),
        (0, "Nobody minded."),
        (3, "It’s late"),
    ]
    assert all(r.words == tuple(texts[r.document][i:j] for i, j in r.offsets) for r in results)
    assert len({r.to_conllu().partition("# text")[0] for r in results}) == 3
    assert list(tag_parser.parse_text(texts[0])) == results[:2]


def test_many_strings_are_read_lazily(tag_parser):
    endless = (f"It took {n} days." for n in count())
    assert [r.words[2] for r in islice(tag_parser.parse_text(endless, threads=1), 2)] == ["0", "1"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [(b"a", "the text must be a string, not bytes"), (["a", ["b"]], "text 2 must be a string")],
)
def test_only_strings_are_text(tag_parser, texts, message):
    with pytest.raises(UserError, match=message):
        list(tag_parser.parse_text(texts))


def test_parse_points_to_parse_text(tag_parser):
    with pytest.raises(UserError, match="use parse_text"):
        tag_parser.parse("The ferry left.")


def test_phrases():
    _, sentence = read_text("Go! The\nferry of Al left.")
    assert parsed(sentence).phrases("NP") == [
        ("NP", "The\nferry of Al", (4, 19), 0, 4, None),
        ("NP", "The\nferry", (4, 13), 0, 2, None),
        ("NP", "Al", (17, 19), 3, 4, None),
    ]
    assert [phrase.label for phrase in parsed(sentence).phrases()] == ["S", "NP", "NP", "PP", "NP", "VP"]
    assert parsed(Sentence(sentence.words)).phrases("PP") == [("PP", "of Al", None, 2, 4, None)]
    unary = parsed(Sentence(("Go",)), "(TOP (S (VP (VB Go))))")
    assert [phrase.label for phrase in unary.phrases()] == ["S", "VP"]


def test_a_dependency_model_has_no_phrases(mst2_parser):
    with pytest.raises(UserError, match="builds no phrases"):
        next(mst2_parser.parse_text("It left.")).phrases("NP")


def test_a_notebook_gets_a_picture_in_which_words_stay_text(tag_parser, mst2_parser):
    for parser in tag_parser, mst2_parser:
        short, long, empty = parser.parse([["<script>", "a&b\x01", "山"], ["go"] * 121, []])
        texts = set(ElementTree.fromstring(short._repr_svg_()).itertext())
        assert {"<script>", "a&b\ufffd", "山", *short.tags} <= texts
        assert short.tree or set(short.relations) <= texts
        assert long._repr_svg_() is None and empty._repr_svg_() is None
