"""Every chart, back end and device. A chart that is listed here gets the whole suite."""

import math
from functools import cache, partial
from importlib.util import find_spec
from typing import NamedTuple

import pytest
import torch
from torch.utils._pytree import tree_leaves

from tagstruct.charts import CKY, Eisner, Grandchild, LinearChain, Sibling, SpanningTree

from .enumeration import Enumeration, candidates, indices
from .recurrences import COUNTED, Counted, catalan

TENSORS = {Eisner: 1, Sibling: 2, Grandchild: 3, SpanningTree: 1, CKY: 1, LinearChain: 2}
TOLERANCE = {torch.float64: 1e-9, torch.float32: 2e-4}


class Case(NamedTuple):
    chart: type
    backend: str
    device: str

    is_counted = False

    @property
    def name(self):
        return self.chart.__name__

    @property
    def has_heads(self):
        return self.chart not in (CKY, LinearChain)

    @property
    def has_labels(self):
        return self.chart is not LinearChain

    @property
    def interpreted(self):
        return self[1:] == ("triton", "cpu")

    def __call__(self, scores, lengths, single_root=True):
        options = {"single_root": single_root} if self.has_heads else {}
        return self.chart(*scores, lengths, backend=self.backend, **options)

    def reference(self, scores, lengths, single_root=True):
        return self._replace(backend="tensor")(scores, lengths, single_root)

    def scores(self, lengths, labels=0, dtype=torch.float64, forbid=0.0, seed=0, spare=1):
        """Random scores, with `spare` more positions than the longest sentence needs."""
        words, count = max(lengths) + spare, TENSORS[self.chart]
        size, tags = words + 1, 3 if words < 7 else 11
        shapes = [(size, size, labels) if labels else (size, size), (size,) * 3, (size,) * 3]
        if self.chart is LinearChain:
            shapes = [(words, tags), (words - 1, tags, tags)]
        if self.chart is CKY:
            forbid /= 3  # One forbidden word leaves no tree.
        scores = random_scores(len(lengths), shapes[:count], forbid / count, seed)
        return [score.to(self.device, dtype) for score in scores]

    def tree(self, structures, labels, b, n):
        """Sentence `b`'s tree as `Enumeration` writes it, having checked that its padding is 0."""
        used = {CKY: 2 * n - 1, LinearChain: n}.get(self.chart, n + 1)
        rows = [row[b] for row in (structures, labels) if row is not None]
        assert not any(row[used:].any() or (self.has_heads and row[0]) for row in rows)
        structure = rows[0][:used].tolist()
        structure = map(tuple, structure) if self.chart is CKY else structure
        return tuple(structure), () if labels is None else tuple(rows[1][:used].tolist())

    def enumerate(self, scores, lengths, single_root=True):
        by_sentence = zip(lengths, zip(*scores, strict=True), strict=True)
        return [
            Enumeration(tables, candidates(self.chart, n, single_root, tables), partial(indices, self.chart))
            for n, tables in by_sentence
        ]

    def restrict(self, dist, allowed):
        return dist.restrict(allowed)

    def count(self, n, single_root):
        """How many structures there are, from seven words up."""
        if self.chart is LinearChain:
            return 11**n
        if self.chart is CKY:
            return catalan(n - 1)
        if self.chart is SpanningTree:
            return (n if single_root else n + 1) ** (n - 1)
        return math.comb(3 * n - 2, n - 1) // n if single_root else math.comb(3 * n, n) // (2 * n + 1)


class CountedCase(NamedTuple):
    """The same for a chart whose parts go by name. Its tree is their sorted indices in each score tensor."""

    chart: Counted
    backend: str
    device: str

    is_counted, has_heads, has_labels, interpreted = True, False, False, False

    @property
    def name(self):
        return self.chart.name

    def __call__(self, scores, lengths, single_root=True):
        return self.chart.make(lengths, self.backend, **dict(zip(self.chart.shapes(1), scores, strict=True)))

    reference = Case.reference

    def scores(self, lengths, labels=0, dtype=torch.float64, forbid=0.0, seed=0, spare=1):
        shapes = self.chart.shapes(max(lengths) + spare).values()
        forbid /= 3 if self.name == "CKYRules" else len(shapes)
        return [x.to(self.device, dtype) for x in random_scores(len(lengths), shapes, forbid, seed)]

    def tree(self, structures, labels, b, n):
        counts = [tensor[b].cpu() for tensor in structures.values()]
        return tuple(tuple(tuple(i) for i in x.nonzero().tolist() for _ in range(int(x[*i]))) for x in counts)

    def enumerate(self, scores, lengths, single_root=True):
        by_sentence = zip(lengths, zip(*scores, strict=True), strict=True)
        return [Enumeration(tables, _trees_of(self.chart, n), lambda tree: tree) for n, tables in by_sentence]

    def restrict(self, dist, allowed):
        return dist.restrict({next(iter(self.chart.shapes(1))): allowed})

    def count(self, n, single_root):
        return self.chart.count(n)


@cache
def _trees_of(chart, n):
    names = list(chart.shapes(n))
    return [
        tuple(tuple(sorted(part[1:] for part in parts if part[0] == name)) for name in names)
        for parts in chart.structures(n)
    ]


def random_scores(batch, shapes, forbid, seed):
    generator = torch.Generator().manual_seed(seed)
    for shape in shapes:
        score = torch.randn(batch, *shape, generator=generator, dtype=torch.float64)
        yield score.masked_fill(torch.rand(score.shape, generator=generator) < forbid, -math.inf)


CASES = [
    Case(chart, backend, device)
    for chart in TENSORS
    for backend in chart._backends
    for device in ("cpu", "cuda")
]
CASES += [
    CountedCase(chart, backend, device)
    for chart in COUNTED
    for backend in chart.backends
    for device in ("cpu", "cuda")
]


def cases(keep=lambda case: True, roots=False, interpret=False):
    """Run a test on each case that `keep` accepts. Those on a GPU have "cuda" in their names.

    With `roots`, the test takes `single_root` too, which is false once for each chart that has a root.
    Triton's interpreter is slow, so it gets only the tests that ask to `interpret`.
    """
    gpu = torch.cuda.is_available()
    kept = [case for case in CASES if keep(case) and (interpret or not case.interpreted)]

    def parameter(case, single_root):
        triton = case.backend == "triton"
        marks = [
            pytest.mark.skipif(triton and not find_spec("triton"), reason="needs Triton"),
            pytest.mark.skipif(triton and case.device == "cpu" and gpu, reason="the interpreter is off"),
        ]
        name = f"{case.name}-{case.backend}-{case.device}" + ("" if single_root else "-several roots")
        return pytest.param(*[case, single_root][: 1 + roots], id=name, marks=marks)

    chosen = [parameter(case, True) for case in kept]
    chosen += [parameter(case, False) for case in kept if roots and case.has_heads]
    return pytest.mark.parametrize(["case", "single_root"][: 1 + roots], chosen)


def dense_cases(keep=lambda case: True, **options):
    """For what only the charts with kernels of their own have."""
    return cases(lambda case: not case.is_counted and keep(case), **options)


def log_prob(dist, structure, labels):
    return dist.log_prob(structure) if labels is None else dist.log_prob(structure, labels)


def close(actual, expected):
    tolerance = TOLERANCE[actual.dtype]
    expected = torch.as_tensor(expected, dtype=torch.float64).detach().cpu()
    torch.testing.assert_close(actual.detach().cpu().double(), expected, atol=tolerance, rtol=tolerance / 100)


def marginals(dist):
    return tree_leaves(dist.marginals)
