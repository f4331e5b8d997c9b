"""The spinal chart on both back ends, against a list of every derivation that a random beam allows."""

import math
import random
from dataclasses import replace
from itertools import combinations, product

import pytest
import torch

from tagstruct.charts.spinal import Spinal, SpinalChart, listing
from tagstruct.charts.spinal.beam import JOIN, OPEN, SISTER, Beam
from tagstruct.errors import UserError

backends = pytest.mark.parametrize("backend", ["numba", "tensor"])
roots = pytest.mark.parametrize("single_root", [True, False])


def random_beam(rng, lengths, keep):
    spines, arcs, attachments, fits = [], [], [], []
    root = 0
    for n in lengths:
        spines_of = {}
        for token in range(root, root + n + 1):
            spines_of[token] = range(len(spines), len(spines) + rng.choice([1, 1, 2]))
            spines += [token] * len(spines_of[token])
        for h, m, _ in product(spines_of, list(spines_of)[1:], range(2)):
            if h != m and rng.random() < keep:
                ways = list(product(spines_of[h], range(2), [SISTER, SISTER, OPEN, JOIN]))
                attachments += [(len(arcs), *way) for way in set(rng.sample(ways, rng.choice([1, 2])))]
                fits += [(len(arcs), spine) for spine in spines_of[m] if rng.random() < 0.85]
                arcs.append((h, m))
        root += n + 1

    def columns(rows, width):
        return torch.tensor(rows, dtype=torch.int64).reshape(-1, width).T.contiguous()

    tables = columns(arcs, 2), columns(attachments, 4), columns(fits, 2)
    return Beam(torch.tensor(lengths), torch.tensor(spines), *(c for table in tables for c in table))


def derivations(beam, sentence, single_root):
    """Each derivation, as the list of its parts."""
    root, end = beam.roots[sentence : sentence + 2].tolist()
    head, mod = beam.arc_head.tolist(), beam.arc_mod.tolist()
    spine, level, kind = (getattr(beam, f"attachment_{c}").tolist() for c in ("spine", "level", "kind"))
    words, fit_spine = range(root + 1, end), beam.fit_spine.tolist()
    ways = list(product(enumerate(beam.attachment_arc.tolist()), enumerate(beam.fit_arc.tolist())))
    options = [
        [(arc, a, f) for (a, arc), (f, other) in ways if arc == other and mod[arc] == m] for m in words
    ]
    for choice in product(*options):
        arc, a, f = (dict(zip(words, column, strict=True)) for column in zip(*choice, strict=True))
        if any(head[arc[m]] != root and spine[a[m]] != fit_spine[f[head[arc[m]]]] for m in words):
            continue
        above = {m: [m] for m in words}
        for m, _ in product(words, words):
            if above[m][-1] != root:
                above[m].append(head[arc[above[m][-1]]])
        spans = [sorted((m, head[arc[m]])) for m in words]
        crossing = any(i < k < j < n or k < i < n < j for (i, j), (k, n) in combinations(spans, 2))
        on_root = [m for m in words if head[arc[m]] == root]
        if crossing or any(path[-1] != root for path in above.values()):
            continue
        if len({spine[a[m]] for m in on_root}) > 1 or (single_root and len(on_root) > 1):
            continue
        parts, valid = [], True
        for h, side in product(range(root, end), range(2)):
            previous = None
            for m in sorted((m for m in words if head[arc[m]] == h and (m > h) == side), reverse=not side):
                in_copy = previous and level[a[previous]] == level[a[m]] and kind[a[previous]] != SISTER
                valid &= not previous or level[a[previous]] <= level[a[m]]
                valid &= kind[a[m]] != (SISTER if in_copy else JOIN)
                parts.append(("sibling", arc[m], arc.get(previous, -1)))
                previous = m
            if h != root:
                edge = (max if side else min)(m for m in words if h in above[m])
                parts += [("grandchild", arc[h], arc.get(previous, -1), side), ("edge", arc[h], edge, side)]
        for m in words:
            parts += [("spine", fit_spine[f[m]]), ("attachment", a[m]), ("fit", f[m])]
        if valid:
            yield parts


def names(chart):
    """The name of each of the chart's parts, by type."""
    first = [[(n, i) for i in range(size)] for n, size in zip(["spine", "attachment", "fit"], chart.sizes)]  # noqa: B905
    higher = {"sibling": chart.siblings, "grandchild": chart.grandchildren, "edge": chart.edges}
    return first + [
        [(n, *row) for row in torch.stack(list(table), 1).tolist()] for n, table in higher.items()
    ]


def score_of(part):
    rng = random.Random(str(part))
    return -math.inf if rng.random() < 0.01 else rng.gauss(0, 2)


def scores_of(chart, score=score_of):
    return [torch.tensor([score(part) for part in parts], dtype=torch.float64) for parts in names(chart)]


@backends
@roots
@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_enumeration(backend, single_root, seed):
    beam = random_beam(random.Random(seed), [3, 1, 4, 2, 4], keep=0.5 if seed % 2 else 0.75)
    chart = SpinalChart(beam, single_root, backend)
    spinal, parts = Spinal(chart, *scores_of(chart)), [part for of_type in names(chart) for part in of_type]
    best = {part for part, used in zip(parts, torch.cat(spinal.argmax_parts), strict=True) if used}
    marginals, reachable = dict.fromkeys(parts, 0.0), 0
    for sentence in range(len(beam.lengths)):
        every = list(derivations(beam, sentence, single_root))
        scores = torch.tensor([sum(map(score_of, d)) for d in every] + [-math.inf], dtype=torch.float64)
        assert spinal.log_partition[sentence].item() == pytest.approx(scores.logsumexp(0).item())
        assert spinal.max[sentence].item() == pytest.approx(scores.max().item())
        if scores.max() > -math.inf:
            reachable += 1
            winner = every[scores.argmax()]
            assert best >= set(winner)
            best -= set(winner)
            root = beam.roots[sentence]
            for arc in (beam.fit_arc[part[1]] for part in winner if part[0] == "fit"):
                assert spinal.argmax[sentence, beam.arc_mod[arc] - root] == beam.arc_head[arc] - root
            for derivation, p in zip(every, scores.softmax(0).tolist(), strict=False):
                for part in derivation:
                    marginals[part] += p
    assert reachable and not best
    assert torch.cat(spinal.marginals).tolist() == pytest.approx(list(marginals.values()), abs=1e-9)


@backends
@roots
@pytest.mark.parametrize("seed", range(3))
def test_ranked_lists_every_derivation_from_the_best_down(backend, single_root, seed):
    beam = random_beam(random.Random(seed), [3, 1, 2, 3], keep=0.75)
    chart = SpinalChart(beam, single_root, backend)
    parts, count = [part for of_type in names(chart) for part in of_type], 0
    for sentence, ranked in enumerate(Spinal(chart, *scores_of(chart)).ranked()):
        every = [(sum(map(score_of, d)), set(d)) for d in derivations(beam, sentence, single_root)]
        expected = sorted((pair for pair in every if pair[0] > -math.inf), key=lambda pair: -pair[0])
        found = [(pytest.approx(score), {parts[place] for place in places}) for score, places in ranked]
        assert found == expected
        count += len(found)
    assert count > len(beam.lengths)


@roots
@pytest.mark.parametrize("keep", [0.0, 0.2, 0.6])
def test_both_back_ends_keep_the_same_parts_and_every_one_is_used(single_root, keep):
    beam = random_beam(random.Random(0), [6, 1, 4, 7], keep)
    kernels, tensors = (SpinalChart(beam, single_root, backend) for backend in ("numba", "tensor"))
    assert list(map(sorted, names(kernels))) == list(map(sorted, names(tensors)))
    assert len(kernels.forest.rules) == len(tensors.forest.rules)
    higher_order = Spinal(tensors, *map(torch.zeros, tensors.sizes)).marginals[3:]
    assert torch.cat(higher_order).all()


def full_beam(n):
    head, mod = torch.tensor([(h, m) for h in range(n + 1) for m in range(1, n + 1) if h != m]).T
    arcs, zero = torch.arange(len(head)), torch.zeros_like(head)
    return Beam(torch.tensor([n]), torch.arange(n + 1), head, mod, arcs, head, zero, zero, arcs, mod)


@backends
@pytest.mark.parametrize("n", [1, 2, 7, 24])
def test_without_pruning_it_counts_projective_trees(backend, n):
    for single_root, count in {
        True: math.comb(3 * n - 2, n - 1) / n,
        False: math.comb(3 * n, n) / (2 * n + 1),
    }.items():
        chart = SpinalChart(full_beam(n), single_root, backend)
        spinal = Spinal(chart, *(torch.zeros(size, dtype=torch.float64) for size in chart.sizes))
        assert spinal.log_partition.item() == pytest.approx(math.log(count))
        assert spinal.argmax_parts[2].sum() == n  # One of the ties.


@backends
def test_log_partition_and_log_prob_have_true_gradients(backend):
    beam = full_beam(3)
    chart = SpinalChart(beam, backend=backend)
    scores = [score.requires_grad_() for score in scores_of(chart, lambda p: random.Random(str(p)).random())]
    chain = beam.arc_mod == beam.arc_head + 1
    assert torch.autograd.gradcheck(lambda *s: Spinal(chart, *s).log_partition, scores, fast_mode=True)
    assert torch.autograd.gradcheck(
        lambda *s: Spinal(chart, *s).log_prob(chain, chain), scores, fast_mode=True
    )
    flat = Spinal(chart, *map(torch.zeros_like, scores))
    assert flat.log_prob(chain, chain).item() == pytest.approx(-math.log(7))


@backends
@pytest.mark.parametrize(("shift", "scale"), [(1000, 1), (-1000, 1), (0, 100)])
def test_extreme_and_half_precision_scores(backend, shift, scale):
    chart = SpinalChart(full_beam(6), backend=backend)
    scores = [(scale * score + shift).half() for score in scores_of(chart)]
    before = [score.clone() for score in scores]
    with torch.inference_mode():
        fit = Spinal(chart, *scores).marginals[2]
    assert torch.zeros(7).index_add(0, chart.beam.arc_mod, fit)[1:].tolist() == pytest.approx([1] * 6)
    assert all(map(torch.equal, scores, before))


def test_a_bad_beam_or_shape_is_named():
    beam = full_beam(3)
    with pytest.raises(UserError, match="fit_spine must be from 0 to 3"):
        SpinalChart(replace(beam, fit_spine=beam.fit_spine + 1))
    with pytest.raises(UserError, match="arc_head must be sorted"):
        SpinalChart(replace(beam, arc_head=beam.arc_head.flip(0)))
    chart = SpinalChart(beam)
    with pytest.raises(UserError, match="spine has shape"):
        Spinal(chart, *(torch.zeros(size + 1) for size in chart.sizes))


@backends
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_ties_give_one_derivation_and_leave_the_scores_alone(backend, mode):
    with mode():
        beam = random_beam(random.Random(1), [3, 1, 4], keep=1.0)
        chart = SpinalChart(beam, backend=backend)
        scores = [torch.zeros(size) for size in chart.sizes]
        spinal = Spinal(chart, *scores)
        counts = [len(list(derivations(beam, sentence, True))) for sentence in range(3)]
        assert spinal.log_partition.exp().round().tolist() == counts
        assert spinal.argmax_parts[2].sum() == sum(
            n for n, count in zip([3, 1, 4], counts, strict=True) if count
        )
        assert not any(score.any() for score in scores)


def test_the_kernels_worked_example():
    """The docstring of `listing` shows the rules of a two-word sentence."""
    columns = [2], [0, 1, 2], [0, 2], [2, 1], [0, 1], [0, 2], [0, 0], [SISTER] * 2, [0, 1], [2, 1]
    chart = SpinalChart(Beam(*map(torch.tensor, columns)), backend="numba")
    shown = [line.split("<-") for line in listing.__doc__.splitlines() if " <- " in line and "`" not in line]
    node_of = {}
    for (target, sources), (node, *nodes) in zip(shown, chart.forest.rules.tolist(), strict=True):
        node_of[target.strip()] = node
        for source, used in zip(sources.split(" + "), filter(None, nodes), strict=True):
            is_item = "[" in source
            assert used == node_of[source.strip()] if is_item else used in chart.forest.leaves


def test_a_sentence_that_overflows_the_scratch_space_is_listed_again(monkeypatch):
    beam = random_beam(random.Random(0), [5, 1, 6], keep=0.7)
    expected = SpinalChart(beam, backend="numba").forest.rules
    monkeypatch.setattr("tagstruct.charts.spinal.cpu._FIRST_GUESS", 1)
    assert len(expected) > 100 and torch.equal(SpinalChart(beam, backend="numba").forest.rules, expected)
