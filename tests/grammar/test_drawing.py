from nltk import Tree

from tagstruct.grammar import HeadRules, extract
from tagstruct.grammar.drawing import draw_arcs, draw_spines


def test_spines_with_both_kinds_of_adjunction():
    tree = Tree.fromstring("(TOP (S (NP (NP (DT a) (NN jar)) (PP (IN of) (NP (NN jam)))) (VP (VBD fell))))")
    assert draw_spines(extract(tree, HeadRules.collins())).splitlines() == [
        "    ┌─────────────S",
        "    NP*──┐        │",
        "    │    PP──┐    │",
        "┌───NP   │   NP   VP",
        "DT  NN   IN  NN   VBD",
        "a   jar  of  jam  fell",
    ]


def test_crossing_arcs_and_wide_letters():
    assert draw_arcs(["小猫", "b", "c", "d"], "ABCD", [3, 0, 2, 2], ["x", "root", "y", "z"]).splitlines() == [
        "      root──┬──┐",
        "┌─────┼─────y  │",
        "x     │     │  z",
        "A     B     C  D",
        "小猫  b     c  d",
    ]
