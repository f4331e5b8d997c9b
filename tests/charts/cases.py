"""Every chart, back end and device. A chart that is listed here gets the whole suite."""

import math
from importlib.util import find_spec
from typing import NamedTuple

import pytest
import torch

from tagstruct.charts import Eisner, Grandchild, Sibling, SpanningTree

from .enumeration import Enumeration

TENSORS = {Eisner: 1, Sibling: 2, Grandchild: 3, SpanningTree: 1}
TOLERANCE = {torch.float64: 1e-9, torch.float32: 2e-4}


class Case(NamedTuple):
    chart: type
    backend: str
    device: str

    def __call__(self, scores, lengths, single_root=True):
        return self.chart(*scores, lengths, single_root, self.backend)

    def scores(self, lengths, labels=0, dtype=torch.float64, forbid=0.0, seed=0):
        """Random scores, with one position more than the longest sentence needs."""
        generator, size = torch.Generator().manual_seed(seed), max(lengths) + 2
        arc = (size, size, labels) if labels else (size, size)
        scores = []
        for shape in [arc, (size,) * 3, (size,) * 3][: TENSORS[self.chart]]:
            score = torch.randn(len(lengths), *shape, generator=generator, dtype=torch.float64)
            score[torch.rand(score.shape, generator=generator) < forbid / TENSORS[self.chart]] = -math.inf
            scores.append(score.to(self.device, dtype))
        return scores

    def enumerate(self, scores, lengths, single_root=True):
        return [
            Enumeration(self.chart, [s[b] for s in scores], n, single_root) for b, n in enumerate(lengths)
        ]


CASES = [
    Case(chart, backend, device)
    for chart in TENSORS
    for backend in chart._backends
    for device in ("cpu", "cuda")
]


def cases(keep=lambda case: True):
    """Run a test on each case that `keep` accepts. Those on a GPU have "cuda" in their names."""
    gpu = torch.cuda.is_available()

    def parameter(case):
        triton = case.backend == "triton"
        marks = [
            pytest.mark.skipif(case.device == "cuda" and not gpu, reason="needs a GPU"),
            pytest.mark.skipif(triton and not find_spec("triton"), reason="needs Triton"),
            pytest.mark.skipif(triton and case.device == "cpu" and gpu, reason="the interpreter is off"),
        ]
        return pytest.param(case, id=f"{case.chart.__name__}-{case.backend}-{case.device}", marks=marks)

    return pytest.mark.parametrize("case", [parameter(case) for case in CASES if keep(case)])


roots = pytest.mark.parametrize("single_root", [True, False], ids=["one root", "several roots"])


def close(actual, expected):
    tolerance = TOLERANCE[actual.dtype]
    expected = torch.as_tensor(expected, dtype=torch.float64).detach().cpu()
    torch.testing.assert_close(actual.detach().cpu().double(), expected, atol=tolerance, rtol=tolerance / 100)


def marginals(dist):
    return dist.marginals if isinstance(dist.marginals, tuple) else (dist.marginals,)


def tree(heads, labels, b, n):
    """Sentence `b`'s tree as `Enumeration` writes it, having checked that its padding is 0."""
    rows = [row[b].tolist() for row in (heads, labels) if row is not None]
    assert not any(any(row[n + 1 :]) or row[0] for row in rows)
    return tuple(rows[0][: n + 1]), () if labels is None else tuple(rows[1][: n + 1])
