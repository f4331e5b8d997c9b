"""The oracle against the trees, and the beam against enumeration."""

import random
from itertools import product

import numpy as np
import pytest
import torch

from tagstruct.components.parsers.k_best import HEAD, LABEL
from tagstruct.components.parsers.transition import learning, system
from tagstruct.components.parsers.transition.oracle import oracle
from tagstruct.components.parsers.transition.system import LEFT, RIGHT, SHIFT, SWAP
from tagstruct.grammar.projective import arcs_cross
from tagstruct.pipeline import Request
from tagstruct.pipeline.inventory import FIRST_LABEL
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import word_on_a_cycle
from tagstruct.treebank.reading import read_treebank


def all_trees(n):
    return [heads for heads in product(range(n + 1), repeat=n) if not word_on_a_cycle(heads)]


def random_tree(n, rng):
    order, heads = rng.sample(range(1, n + 1), n), [0] * n
    for i, word in enumerate(order):
        heads[word - 1] = rng.choice([0, *order[:i]])
    return tuple(heads)


def played(path, n):
    """The system as the paper has it, on plain k_best: each word's head and label."""
    stack, buffer, arcs = [0], list(range(1, n + 1)), {}
    for move, label in path:
        if move == SHIFT:
            stack.append(buffer.pop(0))
        elif move == SWAP:
            assert 0 < stack[-2] < stack[-1]
            buffer.insert(0, stack.pop(-2))
        else:
            mod = stack.pop(-2 if move == LEFT else -1)
            arcs[mod] = stack[-1], label
    assert (stack, buffer) == ([0], [])
    return [arcs[word] for word in range(1, n + 1)]


def check_oracle(heads):
    n = len(heads)
    path = oracle([0, *heads], range(n + 1))
    assert played(path, n) == list(zip(heads, range(1, n + 1), strict=True))
    assert any(move == SWAP for move, _ in path) == arcs_cross(heads)


def searching(parser, sentences):
    pipeline = parser._pipeline
    request = Request(pipeline.spec.prunings["accurate"], keep_tags=True)
    batch = pipeline.annotate(pipeline.batch(sentences, True), request, until="full")
    return pipeline.components["full"], batch, pipeline.components["full"].search(batch)


def test_the_oracle_rebuilds_every_short_tree_and_random_long_ones():
    rng = random.Random(0)
    for heads in [tree for n in range(1, 6) for tree in all_trees(n)] + [
        random_tree(40, rng) for _ in range(100)
    ]:
        check_oracle(heads)


@pytest.mark.parametrize("name", ["UD_Ancient_Greek-Perseus", "UD_Hungarian-Szeged"])
def test_the_oracle_rebuilds_real_treebanks(name, corpus):
    for path in corpus(name).glob("*.conllu"):
        for sentence in read_treebank(path):
            check_oracle(sentence.heads)


def test_the_kernel_follows_the_oracle_to_the_same_tree(parser_of):
    rng = random.Random(1)
    trees = [random_tree(n, rng) for n in (1, 2, 7, 30)]
    _, _, search = searching(parser_of("beam"), [Sentence(("a",) * len(t), ("DT",) * len(t)) for t in trees])
    for sentence, heads in enumerate(trees):
        labels = [0, *(FIRST_LABEL + m % 3 for m in range(len(heads)))]
        end = search.follow(sentence, oracle([0, *heads], labels))[-1:]
        table = system.trees(search.states, end, search.rules)
        assert (table[1:, HEAD].tolist(), table[:, LABEL].tolist()) == (list(heads), labels)


def sequences(stack, buffer, labels_of):
    """Every legal way on to a tree with one root."""
    if stack == [0] and not buffer:
        yield []
    steps = [((SHIFT, 0), [*stack, buffer[0]], buffer[1:])] if buffer else []
    if len(stack) > 1:
        *rest, s1, s0 = stack
        steps += [((LEFT, label), [*rest, s0], buffer) for label in labels_of(s0, s1) if s1]
        steps += [((RIGHT, label), [*rest, s1], buffer) for label in labels_of(s1, s0) if s1 or not buffer]
        steps += [((SWAP, 0), [*rest, s0], [s1, *buffer])] * (0 < s1 < s0)
    for step, *state in steps:
        yield from ([step, *later] for later in sequences(*state, labels_of))


@pytest.mark.parametrize("words", [1, 2, 3, 4])
def test_an_unlimited_beam_has_every_sequence_with_the_scorers_score(words, parser_of, crossing):
    sentence = Sentence(crossing[3].words[:words], crossing[3].tags[:words])
    parser, batch, search = searching(parser_of("beam"), [sentence])
    few = search.rules.by_arc & np.uint64(0b1111100)  # The five most frequent labels keep the list short.
    search.rules = search.rules._replace(by_arc=few if words < 4 else few & np.uint64(0b100))

    def labels_of(head, mod):
        return system.labels(np.array([[head, mod]]), search.rules)[1].tolist()

    every = list(sequences([0], list(range(1, words + 1)), labels_of))
    path = search.paths(np.array([search.follow(0, moves)[-1] for moves in every]))
    everyone = np.zeros(len(every), np.int64)
    parser.scorer.backend = "tensor"  # The reference, which computes each feature's ID from the whole part.
    with torch.no_grad():
        expected = learning.as_problem(
            [learning.whole_paths(path, everyone, everyone)], parser.scorer, batch
        ).totals()

    beam = search.finished(10**6)
    np.testing.assert_allclose(beam.scores, expected.sort(descending=True).values, atol=1e-3)
    found = system.trees(search.states, beam.states, search.rules).reshape(len(every), 1 + words, -1)
    assert {tuple(tree) for tree in found[:, 1:, HEAD].tolist()} == {
        t for t in all_trees(words) if t.count(0) == 1
    }


def test_the_update_is_at_the_step_of_the_greatest_violation(parser_of, crossing):
    rng, sentences = random.Random(2), crossing[:6]
    parser, batch, search = searching(parser_of("beam"), sentences)
    trees = [[0, *random_tree(len(sentence.words), rng)] for sentence in sentences]
    states = [search.follow(i, oracle(heads, [FIRST_LABEL] * len(heads))) for i, heads in enumerate(trees)]
    ends = np.array([numbers[-1] for numbers in states])

    def totals(numbers):
        with torch.no_grad():
            return learning.as_problem([numbers], parser.scorer, batch).totals().numpy()

    worst = np.zeros(len(sentences))
    so_far = [
        totals(learning.whole_paths(search.paths(numbers), 0 * numbers, 0 * numbers)) for numbers in states
    ]
    for step, beam in enumerate(search.beams(3)):
        for i, score in zip(beam.sentences, beam.scores, strict=True):
            worst[i] = max(worst[i], score - so_far[i][min(step, len(so_far[i]) - 1)])
    gold, hypothesis = (
        totals(learning.max_violations(search, ends, search.paths(ends), 3, None)).reshape(-1, 2).T
    )
    np.testing.assert_allclose(hypothesis - gold, worst, atol=1e-2)
