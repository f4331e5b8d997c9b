"""The demo treebank as trees and as tables, whole and with parts of the annotation taken away."""

from dataclasses import replace

import pytest

from tagstruct import load
from tagstruct.grammar import HeadRules, extract
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import phrase_spans, tree_of


@pytest.fixture(scope="session")
def trees():
    return corpora.demo().train


@pytest.fixture(scope="session")
def tables(trees):
    derivations = [extract(sentence.tree, HeadRules.collins()) for sentence in trees]
    return [Sentence(d.words, d.tags, heads=d.heads, relations=d.relations()) for d in derivations]


@pytest.fixture(scope="session", params=["tag", "mst1", "mst2"])
def any_parser(request, trained):
    return load(trained(request.param))


@pytest.fixture(scope="session")
def some_arcs():
    def thinned(sentence, rng, share):
        heads = [head if rng.random() < share else None for head in sentence.heads]
        relations = [
            None if head is None else name for head, name in zip(heads, sentence.relations, strict=True)
        ]
        return replace(sentence, heads=tuple(heads), relations=tuple(relations))

    return thinned


@pytest.fixture(scope="session")
def some_brackets():
    def thinned(sentence, rng, share):
        kept = [phrase for phrase in phrase_spans(sentence.tree) if rng.random() < share]
        phrases = [(rng.choice([label, label, "_"]), start, end) for label, start, end in kept]
        return replace(sentence, tree=tree_of(TOP, sentence.tree.pos(), phrases))

    return thinned
