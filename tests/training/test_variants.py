"""Sentences in other styles, made by dropping words and keeping the analysis."""

import pytest
from nltk import Tree

from tagstruct.training.transfer.variants import with_variants
from tagstruct.treebank import Sentence, format_tree

TREE = """(TOP (S (NP (DT The) (NN cook)) (VP (MD will) (VP (VB warm) (NP (DT the) (NN pan)))) (. .)))"""
SENTENCE = Sentence(
    ("The", "cook", "will", "warm", "the", "pan", "."),
    ("DET", "NOUN", "AUX", "VERB", "DET", "NOUN", "PUNCT"),
    morphology=("PronType=Art", "_", "_", "VerbForm=Inf", "PronType=Art", "_", "_"),
    heads=(2, 4, 4, 0, 6, 4, 4),
    relations=("det", "nsubj", "aux", "root", "det", "obj", "punct"),
    tree=Tree.fromstring(TREE),
)


@pytest.mark.parametrize(
    ("kind", "heads", "tree"),
    [
        ("unpunctuated", (2, 4, 4, 0, 6, 4), TREE.replace(" (. .)", "")),
        ("terse", (3, 3, 0, 3), "(TOP (S (NP (NN Cook)) (VP (MD will) (VP (VB warm) (NP (NN pan))))))"),
        ("imperative", (0, 1, 1), "(TOP (S (VP (VB Warm) (NP (NN pan))) (. .)))"),
        ("imperative", (0, 3, 1, 1), "(TOP (S (VP (VB Warm) (NP (DT the) (NN pan))) (. .)))"),
    ],
)
def test_a_variant_keeps_both_trees(kind, heads, tree):
    variants = with_variants([SENTENCE] * 20, {kind: 0.5})[20:]
    assert len(variants) == 10 and (heads, tree) in [(s.heads, format_tree(s.tree)) for s in variants]
    for variant in variants:
        assert tuple(variant.tree.leaves()) == variant.words and len(variant.tags) == len(variant.words)
        assert variant.relations[variant.heads.index(0)] == "root"
        assert ("Mood=Imp" in variant.morphology[0]) == (kind == "imperative")


def test_a_word_with_dependents_is_never_dropped():
    headed = Sentence(
        ("a", "!"), ("X", "PUNCT"), morphology=("_", "_"), heads=(2, 0), relations=("dep", "root")
    )
    assert with_variants([headed], {"unpunctuated": 1.0}) == [headed]
