from dataclasses import replace

import pytest
from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.metrics.attachments import score_attachments
from tagstruct.metrics.brackets import score_brackets
from tagstruct.metrics.significance import paired_bootstrap
from tagstruct.treebank import Sentence, read

TREE = "(S (NP (D a) (N b)) (VP (V c) (PRT (R d))) (. .))\n"
ARCS = Sentence(
    ("Its", "%", "rose", "!"),
    ("PRON", "SYM", "VERB", "PUNCT"),
    heads=(2, 3, 0, 3),
    relations=("nmod:poss", "nsubj", "root", "punct"),
)


@pytest.fixture
def brackets(write):
    return lambda gold, predicted: score_brackets(read(write("g.mrg", gold)), read(write("p.mrg", predicted)))


def test_evalb_conventions_leave_a_perfect_score(brackets):
    scores = brackets(TREE, "(ROOT (S (NP-SBJ (D a) (X b)) (VP (V c) (ADVP (R d)) (X (NN .)))))")
    assert (scores["f1"], scores["complete_match"], scores["tag_accuracy"]) == (100, 100, 75)


def test_repeated_and_crossing_brackets(brackets):
    scores = brackets(TREE, "(S (S (D a) (X (N b) (V c)) (PRT (R d)) (. .)))")
    assert (scores["recall"], scores["precision"]) == (50, 50)
    assert (scores["average_crossing"], scores["no_crossing"], scores["two_or_less_crossing"]) == (1, 0, 100)


def test_the_root_of_a_tree_made_by_hand_is_a_phrase():
    gold, guess = (
        Sentence(("a", "b"), ("N", "V"), tree=Tree.fromstring(f"({root} (NP (N a)) (V b))"))
        for root in ("S", "X")
    )
    assert score_brackets([gold], [guess])["f1"] == 50


def test_a_failed_parse_costs_recall_and_keeps_its_place(brackets):
    scores = brackets(TREE * 2, "(())\n" + TREE)
    assert (scores["sentences"], scores["failed"], scores["recall"], scores["precision"]) == (2, 1, 50, 100)


@pytest.mark.parametrize("empty", ["", "(())\n"])
def test_a_wordless_gold_tree_needs_no_prediction(brackets, empty):
    scores = brackets(f"{TREE}(S (-NONE- *))\n{TREE}", TREE + empty + TREE)
    assert (scores["sentences"], scores["f1"]) == (2, 100)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (TREE, "g.mrg, line 2: the predictions end"),
        (TREE * 3, "p.mrg, line 3: the gold ends"),
        (TREE + TREE.replace("c", "x"), "line 2: word 3 is 'x', not 'c'"),
        (TREE + "(S (D a))", "1 words, not 5"),
    ],
)
def test_different_sentences_are_refused(brackets, predicted, message):
    with pytest.raises(UserError, match=message):
        brackets(TREE * 2, predicted)


@pytest.mark.parametrize(
    ("punctuation", "tokens", "uas", "las"),
    [("keep", 4, 75, 50), ("by-tag", 3, 100, 200 / 3), ("by-form", 2, 100, 100)],
)
def test_attachments(punctuation, tokens, uas, las):
    predicted = replace(ARCS, heads=(2, 3, 0, 1), relations=("nmod", "obj", "root", "punct"))
    expected = {"sentences": 1, "tokens": tokens, "uas": uas, "las": las, "tag_accuracy": 100}
    assert score_attachments([ARCS], [predicted], punctuation) == pytest.approx(expected)


def test_a_missing_column_has_no_score():
    predicted = replace(ARCS, tags=None, relations=None)
    assert score_attachments([ARCS], [predicted]) == {"sentences": 1, "tokens": 4, "uas": 100}
    with pytest.raises(UserError, match="no heads"):
        score_attachments([ARCS], [Sentence(ARCS.words)])


def test_bootstrap():
    base = [(8, 10)] * 100
    assert paired_bootstrap(base, base, samples=200) == {"difference": 0, "low": 0, "high": 0, "p_value": 1}
    # The difference has mean 2 and standard error 1, so by the normal approximation p is 0.046.
    test = paired_bootstrap(base, [(9, 10)] * 60 + [(7, 10)] * 40)
    assert test["difference"] == pytest.approx(2)
    assert (test["low"], test["high"]) == pytest.approx((0.05, 3.95), abs=0.2)
    assert test["p_value"] == pytest.approx(0.046, abs=0.015)
