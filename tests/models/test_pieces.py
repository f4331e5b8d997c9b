"""Lines that are too long to be one sentence."""

import json

import pytest

from tagstruct import UserError, load
from tagstruct.components.parsers.chart_parser import ChartParser
from tagstruct.models import long_lines
from tagstruct.models.explanation import explain
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.treebank import Sentence, corpora

SENTENCES = [sentence.words for sentence in corpora.demo().train if sentence.words[-1] == "."][:12]
PARAGRAPH = [word for words in SENTENCES for word in words]
FILLER = " x" * long_lines.LONG_WORDS


def cut(text):
    return [" ".join(piece.words) for piece in long_lines.cut(Sentence(tuple(text.split())))]


@pytest.mark.parametrize(
    "text",
    [
        "It rained .|We left !|Why ?|So",
        "`` Go . ''|`` No . ''|( He went . )|So",
        "下雨 了 。|我们",
        "Wait ... we left",
        "`` Why ? '' , he asked",
        "We left ( It rained . See above . ) at noon .|So",
        "We left -LRB- It rained . See above -RRB- at noon .|So",
        "Bad ( luck .|So",
    ],
)
def test_a_long_line_is_cut_where_its_sentences_end(text):
    assert cut(text.replace("|", " ") + FILLER) == (text + FILLER).split("|")


def test_a_short_line_is_never_cut():
    assert cut("It rained . We left .") == ["It rained . We left ."]


def test_a_line_too_long_for_the_chart_is_chopped_at_its_pauses():
    found = cut(("x " * 30 + ", " + "y " * 4) * 12)
    assert sum(len(piece.split()) for piece in found) == 420
    assert len(found) == 12 and all(piece.endswith(",") for piece in found[:-1])


def test_the_pieces_keep_their_columns():
    words = tuple(PARAGRAPH)
    found = long_lines.cut(Sentence(words, tags=words, lemmas=words))
    assert [(piece.words, piece.tags, piece.lemmas) for piece in found] == [(each,) * 3 for each in SENTENCES]


def test_a_paragraph_gets_the_trees_of_its_sentences(tag_parser):
    [whole] = tag_parser.parse([PARAGRAPH], k=3, probabilities=True)
    apart = list(tag_parser.parse(SENTENCES, k=3, probabilities=True))
    assert whole.fallback and list(whole.tree) == [child for result in apart for child in result.tree]
    assert whole.alternatives == ()
    assert whole.log_probability == pytest.approx(sum(result.log_probability for result in apart), abs=1e-3)

    expected = list(apart[0].probabilities)
    for result in apart[1:]:  # No model chose the arcs that join the pieces.
        expected += [p if head else 0 for p, head in zip(result.probabilities, result.heads, strict=True)]
    assert whole.probabilities == pytest.approx(expected, abs=1e-3)


def test_a_dependency_models_pieces_hang_from_the_first_root(tagstruct, write, mst2_model):
    path = write("a.tok", " ".join(PARAGRAPH))
    parse = json.loads(tagstruct("parse", mst2_model, path, "-k", 2, "--to", "json"))
    root = parse["heads"].index(0) + 1
    assert parse["fallback"] and parse["heads"].count(0) == 1
    joins = [
        head for head, relation in zip(parse["heads"], parse["relations"], strict=True) if relation == "dep"
    ]
    assert joins == [root] * (len(SENTENCES) - 1)


def test_explain_draws_a_line_in_pieces_and_names_no_features(tag_parser):
    explanation = explain(tag_parser, PARAGRAPH)
    assert explanation.decisions == () and "This is a fallback" in explanation.text()
    with pytest.raises(UserError, match="1 to 400 words"):
        explain(tag_parser, PARAGRAPH * 4)


def test_a_long_line_of_which_nothing_survives_is_chopped_and_not_searched_again(tag_model, monkeypatch):
    searched, annotate = [], ChartParser.annotate

    def only_short_ones_survive(self, batch, request):
        lengths = batch.tokens.lengths.tolist()
        searched.extend(lengths)
        found = annotate(self, batch, request).annotations[ANALYSES]
        kept = [
            analyses if n <= long_lines.LONG_WORDS else [] for n, analyses in zip(lengths, found, strict=True)
        ]
        return batch.with_annotation(ANALYSES, kept)

    monkeypatch.setattr(ChartParser, "annotate", only_short_ones_survive)
    words = [word for word in PARAGRAPH if word != "."]
    [result] = load(tag_model).parse([words])
    assert result.fallback and result.tree.leaves() == words
    assert [n for n in searched if n > long_lines.LONG_WORDS] == [len(words)]
