"""Scores by label and by length, and the worst parses, on cases small enough to count by eye."""

import pytest
from nltk import Tree

from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.metrics.breakdown import breakdown
from tagstruct.treebank import Sentence


def bracketed(text):
    tree = Tree.fromstring(text)
    return Sentence(tuple(tree.leaves()), tree=tree)


def by(key, records):
    return {row[key]: (row["gold"], row["predicted"], round(row["score"])) for row in records[f"by_{key}"]}


def test_brackets_are_counted_as_the_scorer_counts_them():
    long = bracketed(f"(TOP (NP {'(NN a) ' * 11}))")
    gold = [long, bracketed("(TOP (S (, ,) (NP (NP (NN b))) (VP (VB c) (PRT (RP d))) (. .)))")]
    predicted = [long, bracketed("(TOP (S (, ,) (NP (NN b)) (ADJP (VB c) (ADVP (RP d)) (. .))))")]
    records = breakdown(gold, predicted, "f1")
    assert by("label", records) == {
        "NP": (3, 2, 80),
        "ADVP": (1, 1, 100),
        "S": (1, 1, 100),
        "VP": (1, 0, 0),
        "ADJP": (0, 1, 0),
    }
    assert by("length", records) == {"1-10": (5, 4, 67), "11-20": (1, 1, 100)}
    [worst] = records["worst"]
    assert worst["score"] == pytest.approx(score_brackets(gold[1:], predicted[1:])["f1"])
    assert sorted(worst["gold"]["errors"]) == [("NP", 1, 2), ("VP", 2, 4)]
    assert worst["predicted"]["errors"] == [("ADJP", 2, 5)]


@pytest.mark.parametrize(
    ("measure", "labels"),
    [
        ("las", {"nmod": (1, 1, 100), "obj": (1, 0, 0), "root": (1, 1, 100), "iobj": (0, 1, 0)}),
        ("uas", {"N": (2, 2, 100), "V": (1, 1, 100)}),
    ],
)
def test_arcs_are_counted_as_the_scorer_counts_them(measure, labels):
    words, heads = ("a", "b", "c"), (2, 0, 2)
    gold = [Sentence(words, ("N", "V", "N"), heads=heads, relations=("nmod:poss", "root", "obj"))]
    predicted = [Sentence(words, ("V", "V", "V"), heads=heads, relations=("nmod", "root", "iobj"))]
    records = breakdown(gold, predicted, measure)
    assert by("label", records) == labels
    assert records["by_length"][0]["score"] == pytest.approx(score_attachments(gold, predicted)[measure])
    assert [entry["predicted"]["errors"] for entry in records["worst"]] == [[("iobj", 2, 3)]] * (
        measure == "las"
    )


def test_the_worst_come_first():
    gold = [Sentence(("a",) * n, heads=(0,) + (1,) * (n - 1)) for n in range(14, 2, -1)]
    predicted = [Sentence(sentence.words, heads=(*sentence.heads[:-1], 2)) for sentence in gold]
    assert [len(entry["words"]) for entry in breakdown(gold, predicted, "uas")["worst"]] == list(range(3, 13))


def test_arcs_count_by_their_gold_place_for_recall_and_their_predicted_place_for_precision():
    gold = Sentence(("a", "b", "c", "d"), heads=(2, 0, 2, 3))
    guess = Sentence(gold.words, heads=(2, 0, 2, 2))
    found = breakdown([gold], [guess], "uas")

    def rows(key):
        return [
            (r[key], r["gold"], r["predicted"], round(r["recall"]), round(r["precision"]))
            for r in found[f"by_{key}"]
        ]

    assert rows("arc_length") == [("root", 1, 1, 100, 100), ("1", 3, 2, 67, 100), ("2", 0, 1, 0, 0)]
    assert rows("depth") == [("1", 1, 1, 100, 100), ("2", 2, 3, 100, 67), ("3", 1, 0, 0, 0)]
