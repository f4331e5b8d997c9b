import random
from dataclasses import replace

import pytest
from nltk import Tree

from tagstruct.grammar import HeadRules, extract
from tagstruct.grammar.derivation import Derivation, Kind
from tagstruct.treebank import format_tree, read

COLLINS = HeadRules.collins()
SISTER, OPEN, JOIN = Kind


class RandomHeads:
    def __init__(self, rng):
        self.rng = rng

    def find(self, label, children):
        return self.rng.randrange(len(children))


def derive(text, rules=COLLINS):
    derivation = extract(Tree.fromstring(text), rules)
    assert format_tree(derivation.to_tree()) == text
    return derivation


def test_sister_and_regular_adjunction():
    derivation = derive(
        "(TOP (S (NP (NNP Al)) (VP (VBZ eats) (NP (NP (DT the) (NN pie)) (, ,) (PP (IN in) (NP (NN it)))))))"
    )
    assert derivation.spines == (("NP",), ("VP", "S"), (), ("NP",), (), ("PP",), ("NP",))
    assert derivation.heads == (2, 0, 4, 2, 4, 4, 6)
    assert derivation.levels == (1, 0, 0, 0, 0, 0, 0)
    assert derivation.kinds == (SISTER, SISTER, SISTER, SISTER, OPEN, JOIN, SISTER)
    assert derivation.relations() == (
        "S/VP/NP",
        "root",
        "NP/NN/DT",
        "VP/VBZ/NP",
        "NP/NP/,",
        "NP/NP/PP",
        "PP/IN/NP",
    )


@pytest.mark.parametrize(
    ("text", "spine"),
    [
        ("(TOP (X (L l) (X (X (H h)) (R r))))", ("X",)),
        ("(TOP (X (X (L l) (X (H h))) (R r)))", ("X", "X")),
        ("(TOP (X (L l) (X (H h)) (R r)))", ("X", "X")),
        ("(TOP (X (X (H h))))", ("X", "X")),
        ("(TOP (X (H h)) (R r))", ("X", "TOP")),
        ("(TOP (H h))", ()),
    ],
)
def test_which_repeated_labels_are_levels(text, spine):
    derivation = derive(text, HeadRules({}, default=["left X H"]))
    assert derivation.spines[derivation.heads.index(0)] == spine


def test_a_top_level_below_the_root_adds_no_bracket():
    derivation = Derivation(
        tuple("abc"), tuple("ABC"), (("S",), ("X", "TOP"), ()), (0, 1, 2), (0, 0, 1), (SISTER, SISTER, OPEN)
    )
    assert format_tree(derivation.to_tree()) == "(TOP (S (A a) (X (B b)) (C c)))"


@pytest.mark.parametrize("seed", range(5))
def test_any_tree_survives_any_choice_of_heads(seed):
    rng = random.Random(seed)
    for _ in range(300):
        nodes = [Tree(rng.choice("XT"), [str(i)]) for i in range(rng.randint(1, 9))]
        for _ in range(rng.randrange(12)):
            i = rng.randrange(len(nodes))
            j = min(i + rng.randint(1, 3), len(nodes))
            nodes[i:j] = [Tree(rng.choice("XXY"), nodes[i:j])]
        tree = Tree("TOP", nodes)
        derivation = extract(tree, RandomHeads(rng))
        assert derivation.to_tree() == tree

        # Outward from a head, levels never fall, a join follows a copy, and a sister does not.
        n = len(derivation.words)
        for h in range(n):
            for side in (range(h + 1, n), range(h - 1, -1, -1)):
                level, kind = 0, SISTER
                for m in (m for m in side if derivation.heads[m] == h + 1):
                    assert derivation.levels[m] >= level
                    copied = derivation.levels[m] == level and kind != SISTER
                    level, kind = derivation.levels[m], derivation.kinds[m]
                    assert kind != (SISTER if copied else JOIN)

        opened = replace(derivation, kinds=tuple(OPEN if head else SISTER for head in derivation.heads))
        assert opened.to_tree().pos() == tree.pos()


def test_depth_is_no_obstacle():
    tree = Tree("NN", ["x"])
    for _ in range(3000):
        tree = Tree("PP", [Tree("IN", ["of"]), tree])
    tree = Tree("TOP", [tree])
    assert format_tree(extract(tree, COLLINS).to_tree()) == format_tree(tree)


@pytest.mark.parametrize(
    ("folder", "size"),
    [("nltk_data/corpora/treebank/combined", 3914), ("CRAFT/structural-annotation/treebank/penn", 21731)],
)
def test_every_real_tree_survives(corpus, folder, size):
    trees = (sentence.tree for sentence in read(corpus(folder)) if sentence.words)
    survived = [extract(tree, COLLINS).to_tree() == tree for tree in trees]
    assert all(survived) and len(survived) >= size
