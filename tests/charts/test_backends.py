"""Which back end runs, what it loads, and what it may depend on."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tagstruct.charts import CKY, Eisner, Grandchild, LinearChain, Sibling, SpanningTree
from tagstruct.charts.kernels import host, simd
from tagstruct.charts.spanning import cpu as spanning
from tagstruct.runtime import threads

from .cases import close, dense_cases, marginals

kernels = dense_cases(lambda case: case[1:] == ("numba", "cpu"))


@dense_cases(lambda case: case.backend == "tensor")
def test_the_default_follows_the_device(case):
    has_triton = "triton" in case.chart._backends and find_spec("triton")
    expected = "numba" if case.device == "cpu" else "triton" if has_triton else "tensor"
    assert case.chart(*case.scores([2])).backend == expected


@kernels
def test_a_sentence_depends_on_neither_threads_nor_its_batch(case, monkeypatch):
    monkeypatch.setattr(host, "grain", lambda steps: 1)
    lengths = [30, 7, 19, 30, 1, 24, 12]
    scores = case.scores(lengths, dtype=torch.float32, forbid=0.3)
    scores[0][2] *= 1000  # This one needs log space.

    def results(count, rows=slice(None)):
        with threads.limit(count):
            dist = case([score[rows] for score in scores], lengths[rows])
            return dist.log_partition, dist.max, dist.argmax, *marginals(dist)

    expected = results(1)
    torch.testing.assert_close(results(3), expected, rtol=0, atol=0)
    for b in range(len(lengths)):
        rows = slice(b, b + 1)
        torch.testing.assert_close(results(1, rows), [value[rows] for value in expected], rtol=0, atol=0)


@kernels
def test_calls_from_several_threads_at_once(case):
    batches = [case.scores([20] * 8, dtype=torch.float32, seed=seed) for seed in range(16)]

    def results(scores):
        dist = case(scores, [20] * 8)
        return dist.argmax, *marginals(dist)

    expected = list(map(results, batches))
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(results, batches)), expected, rtol=0, atol=0)


@kernels
def test_kernels_stay_within_a_chart_that_starts_full_of_nan(case, monkeypatch):
    def allocate(semiring, tables, rows, columns):
        chart = simd.allocate(semiring, tables + 2, rows, columns)
        chart.cells[:] = float("nan")
        charts.append(chart.cells)
        return chart._replace(cells=chart.cells[1:-1])

    monkeypatch.setattr(host, "allocate", allocate)
    monkeypatch.setattr(spanning, "allocate", allocate)
    for n in (1, 6, 7, 8, 14, 15, 16):
        charts, scores = [], case.scores([n], spare=0)
        dist, expected = case(scores, [n]), case.chart(*scores, backend="tensor")
        torch.testing.assert_close((dist.argmax, dist.marginals), (expected.argmax, expected.marginals))
        assert charts
        assert all(torch.from_numpy(cells[[0, -1]]).isnan().all() for cells in charts)


@kernels
def test_kernels_write_every_marginal(case, monkeypatch):
    poisoned = SimpleNamespace(**vars(np) | {"empty": lambda shape, dtype: np.full(shape, np.nan, dtype)})
    monkeypatch.setattr(host, "np", poisoned)
    scores = case.scores([5, 2, 4])
    scores[0][2] = -np.inf
    expected = case.chart(*scores, [5, 2, 4], backend="tensor")
    torch.testing.assert_close(case(scores, [5, 2, 4]).marginals, expected.marginals)


@dense_cases(lambda case: case.backend == "numba" and case.device == "cpu" and case.chart is not SpanningTree)
@pytest.mark.parametrize("mask", [-math.inf, -1e9])
def test_long_sentences_are_proved_right_without_log_space(case, mask, monkeypatch):
    n = {Grandchild: 40, Sibling: 90}.get(case.chart, 400)
    scores = [score * 10 for score in case.scores([n], forbid=0.2, spare=0)]
    scores = [score.nan_to_num(neginf=mask) for score in scores]
    if case.chart is CKY:
        scores[0].diagonal(1, 1, 2).clamp_(min=0)
        scores[0][0, 0, n] = 0
    semirings = []
    monkeypatch.setattr(host, "allocate", lambda *x: semirings.append(x[0]) or simd.allocate(*x))
    dist = case(scores, [n])
    actual = marginals(dist), dist.log_partition
    assert semirings.count(simd.RealChart) > 1 and simd.LogChart not in semirings

    monkeypatch.setattr(host, "_AGREEMENT", -1.0)
    dist = case(scores, [n])
    torch.testing.assert_close(actual, (marginals(dist), dist.log_partition), rtol=1e-12, atol=1e-9)
    assert simd.LogChart in semirings


def test_a_path_that_underflows_and_then_wins_is_not_lost():
    emission = torch.zeros(1, 9, 2, dtype=torch.float64)
    emission[0, [0, 1, 7, 8], 1] = -400
    emission[0, 2:7, 0] = -330
    stay = torch.eye(2, dtype=torch.float64).log()
    close(LinearChain(emission, stay).marginals[0][0, :, 1], [1] * 9)


def test_first_order_memory_is_quadratic(monkeypatch):
    def allocate(*arguments):
        chart = simd.allocate(*arguments)
        sizes.append(chart.cells.nbytes)
        return chart

    sizes = []
    monkeypatch.setattr(host, "allocate", allocate)
    for n in (100, 200):
        assert Eisner(torch.zeros(1, n, n)).marginals.sum().item() == pytest.approx(n - 1)
    assert sizes[1] <= 4 * sizes[0]


def test_importing_loads_no_heavy_library_and_compiles_nothing():
    script = """
import sys
from numba.core import event

with event.install_recorder("numba:compile") as compiled:
    import tagstruct.charts
    from tagstruct.charts.eisner import cpu
    from tagstruct.charts.sibling import cpu
    from tagstruct.charts.spanning import cpu
print(len(compiled.buffer), [name for name in ("hydra", "wandb", "nltk", "triton") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0 []\n"
