import random

import pytest

from tagstruct.grammar.projective import deprojectivize, nonprojective, projectivize
from tagstruct.treebank import read


def ancestors(heads, word):
    chain = [word]
    while chain[-1]:
        chain.append(heads[chain[-1] - 1])
        assert len(chain) <= len(heads) + 1, "a cycle"
    return chain


def test_an_extraposed_phrase():
    # A talk began on bees
    heads, relations = (2, 3, 0, 5, 2), ("det", "nsubj", "root", "case", "nmod")
    lifted = projectivize(heads, relations)
    assert lifted == ((2, 3, 0, 5, 3), ("det", "nsubj", "root", "case", "nmod↑nsubj"))
    assert deprojectivize(*lifted) == (heads, relations)
    assert deprojectivize(*projectivize(heads, None)) == ((2, 3, 0, 5, 3), None)


def test_an_arc_over_a_second_root_is_lifted_to_the_root():
    lifted = projectivize((0, 0, 1), ("verb", "stop", "obj"))
    assert lifted == ((0, 0, 0), ("verb", "stop", "obj↑verb"))
    assert deprojectivize(*lifted) == ((0, 0, 1), ("verb", "stop", "obj"))


def test_a_mark_that_leads_nowhere_is_dropped():
    assert deprojectivize((0, 1), ("root↑b", "b↑c")) == ((0, 1), ("root", "b"))


def test_random_trees():
    rng = random.Random(0)
    for _ in range(500):
        n = rng.randint(1, 9)
        order = [0, *rng.sample(range(1, n + 1), n)]
        heads = tuple(rng.choice(order[: order.index(m)]) for m in range(1, n + 1))
        assert nonprojective(heads) == [
            m
            for m, h in enumerate(heads, 1)
            if any(h not in ancestors(heads, k) for k in range(min(h, m) + 1, max(h, m)))
        ]
        relations = tuple(rng.choices("abc", k=n))
        lifted, marked = projectivize(heads, relations)
        assert not nonprojective(lifted)
        assert all(h in ancestors(heads, m)[1:] for m, h in enumerate(lifted, 1))
        assert heads.count(0) > 1 or lifted.count(0) == 1
        lowered, plain = deprojectivize(lifted, marked)
        assert plain == relations
        assert all(ancestors(lowered, m)[-1] == 0 for m in range(1, n + 1))


@pytest.mark.parametrize(
    ("path", "encoding", "share"),
    [
        ("UD_Hungarian-Szeged/hu_szeged-ud-train.conllu", "utf-8", 0.79),
        ("nltk_data/corpora/conll2007/eus.train", "latin-1", 0.85),
    ],
)
def test_most_real_crossing_arcs_are_restored(corpus, path, encoding, share):
    restored = []
    for sentence in read(corpus(path), encoding=encoding):
        heads, _ = deprojectivize(*projectivize(sentence.heads, sentence.relations))
        restored += [heads[m - 1] == sentence.heads[m - 1] for m in nonprojective(sentence.heads)]
    assert sum(restored) / len(restored) >= share
