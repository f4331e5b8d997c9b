"""A reranker's parts against the trees that they describe, and its scores against its weights."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from tagstruct.components.parsers.k_best import HEAD, LABEL, KBest, k_best_of, read_k_best
from tagstruct.components.trees.rerankers import dependency_parts
from tagstruct.grammar.projective import arcs_cross
from tagstruct.pipeline import Request
from tagstruct.treebank.formats.conll import word_on_a_cycle
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.trees import phrase_spans

UNSEEN = read_treebank(Path(__file__).parents[2] / "tagstruct/treebank/demo/test.mrg")


def before_reranking(parser, sentences):
    pipeline = parser._pipeline
    name, reranker = list(pipeline.components.items())[-1]
    request = Request(pipeline.spec.prunings["accurate"], keep_tags=True)
    return reranker, pipeline.annotate(pipeline.batch(sentences, True), request, until=name), request


def bags(records):
    """For each hypothesis, how often it has each part."""
    widths = [len(set(roles) - {"span"}) for roles in dependency_parts.ROLES.values()]
    found, records = {}, records.tolist()
    while records:
        kind, hypothesis, count, *records = records
        found.setdefault(hypothesis, Counter())[kind, *records[: widths[kind]]] += count
        records = records[widths[kind] :]
    return list(found.values())


@pytest.mark.parametrize("name", ["reranked", "phrases"])
@torch.no_grad()
def test_a_trees_score_is_the_weights_times_its_features(name, parser_of):
    reranker, batch, request = before_reranking(parser_of(name), UNSEEN[:5])
    problem = reranker.selection(batch, k_best_of(batch), request)
    scorer, hypotheses = reranker.scorer.module, problem.hypotheses
    first_parts = problem.by_type(torch.arange(len(problem.prior)))
    totals = problem.totals() - hypotheses.totals(problem.prior)
    assert len(totals) > 10 and totals.abs().min() > 0
    for tree in range(0, len(totals), 3):
        uses, features = (
            hypotheses.uses(torch.arange(len(totals)) == tree),
            torch.zeros(len(scorer.bag.weight)),
        )
        for kind, _, ids, part in scorer.features(batch.tokens, problem.parts):
            features.index_add_(
                0, ids.flatten().long(), uses[first_parts[kind][part]].repeat_interleave(ids.shape[1])
            )
        assert totals[tree] == pytest.approx(float(features @ scorer.bag.weight[:, 0]), abs=1e-3)


def test_a_change_gains_what_the_whole_tree_gains():
    rng, relations = np.random.default_rng(0), np.arange(10) ** 3
    for n in (1, 2, 5, 9, 9, 9):
        order, heads = 1 + rng.permutation(n), np.zeros(1 + n, np.int64)
        for i, word in enumerate(order):
            heads[word] = rng.choice([0, *order[: min(i, 2)]])  # Few heads, so many siblings.
        labels = np.r_[0, rng.integers(2, 10, n)]
        options = np.array([(m, h, 5) for m in range(1, 1 + n) for h in range(1 + n) if h != m])
        changes = dependency_parts.possible_changes(heads, labels, options, False, False)
        trees = np.tile([heads, labels], (len(changes), 1, 1))
        for tree, (m, h, label) in zip(trees, changes, strict=True):
            tree[:, m] = h, label
        acyclic = {(m, h) for m, h, _ in options if not word_on_a_cycle([*heads[1:m], h, *heads[m + 1 :]])}
        assert {(m, h) for m, h, _ in changes} == acyclic

        wholes = bags(dependency_parts.of_trees(trees[:, 0].copy(), trees[:, 1].copy(), relations))
        gains = bags(dependency_parts.of_changes(heads, labels, relations, changes))
        rest = {}  # What a word's arc has no part in must be the same for all its changes.
        for m, whole, gain in zip(changes[:, 0], wholes, gains, strict=True):
            whole.subtract(gain)
            assert rest.setdefault(m, whole) == whole


@torch.no_grad()
def test_the_climb_ends_where_no_single_change_helps(parser_of, crossing):
    reranker, batch, request = before_reranking(parser_of("reranked"), crossing[:20])
    ranked, context = reranker.ranked(batch, request), reranker._context(batch, request)
    neighbours = []
    for sentence, k_best in enumerate(ranked):
        changes = reranker._changes(context, sentence, k_best.trees[0])
        table = np.tile(k_best.trees[:1], (len(changes), 1, 1))
        for tree, (m, h, label) in zip(table, changes, strict=True):
            tree[m, HEAD], tree[m, LABEL] = h, label
        neighbours.append(KBest(table, np.zeros(len(table))))
    totals = (
        reranker.selection(batch, neighbours, request)
        .totals()
        .split([len(k_best.trees) for k_best in neighbours])
    )
    assert all(scores[0] >= scores.max() - 1e-2 for scores in totals)
    assert any(arcs_cross(k_best.trees[0, 1:, HEAD].tolist()) for k_best in ranked)


def test_the_kernel_builds_the_phrases_that_the_derivation_has(parser_of):
    reranker, batch, request = before_reranking(parser_of("phrases"), UNSEEN)
    for rank in range(4):
        trees = [k_best.take(slice(rank, rank + 1)) for k_best in k_best_of(batch)]
        problem = reranker.selection(batch, trees, request)
        uses = problem.by_type(problem.hypotheses.uses(torch.ones(len(problem.hypotheses.decision))))[
            "phrase"
        ]
        category, first, last = (
            problem.parts["phrase"][role].tolist() for role in ("category", "first", "last")
        )
        found, expected, root = Counter(), Counter(), 0
        for label, start, end, count in zip(category, first, last, uses.tolist(), strict=True):
            found[reranker.labels[label], start - 1, end] += count * (reranker.labels[label] != TOP)
        for sentence, analyses in zip(UNSEEN, read_k_best(reranker.setup, batch, trees, 1), strict=True):
            for analysis in analyses:
                expected.update(
                    (n, root + a, root + b) for n, a, b in phrase_spans(analysis.derivation.to_tree())
                )
            root += 1 + len(sentence.words)
        assert expected and found == expected


def test_a_shortlist_has_the_parsers_k_best_in_order(parser_of):
    pipeline = parser_of("phrases")._pipeline
    _, batch, request = before_reranking(parser_of("phrases"), UNSEEN[:8])
    listed = read_k_best(pipeline.components["full"].setup, batch, k_best_of(batch), 5)
    pipeline.components["full"].shortlist = 0
    searched = pipeline.through("full").annotate(pipeline.batch(UNSEEN[:8], True), request._replace(k=5))
    searched = searched.annotations["analyses"]
    assert [[a.derivation for a in analyses] for analyses in listed] == [
        [a.derivation for a in analyses] for analyses in searched
    ]
