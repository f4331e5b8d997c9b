"""The manual's examples run, and so does the benchmark behind its figures."""

import doctest
import runpy
import sys
from pathlib import Path

import pytest
import torch

from tagstruct.runtime import threads

ROOT = Path(__file__).parents[2]


def test_examples():
    manual = (ROOT / "docs/charts.md").read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(manual, {}, "charts.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.fixture
def benchmark(monkeypatch):
    pytest.importorskip("supar")
    options = "--batch 2 --words 4 --seconds 1e-9 --charts Eisner Sibling SpanningTree CKY LinearChain rules"
    monkeypatch.syspath_prepend(ROOT / "experiments")
    monkeypatch.setattr(sys, "argv", ["bench_charts.py", *options.split()])
    monkeypatch.setattr(threads, "cores", lambda: 1)
    with threads.limit(1):  # This gives torch its threads back afterwards.
        yield lambda: runpy.run_path(str(ROOT / "experiments/bench_charts.py"), run_name="__main__")


def test_the_benchmark_prints_a_ratio_for_each_task(benchmark, capsys):
    benchmark()
    assert capsys.readouterr().out.count("×**") == 17 + 9


def test_the_benchmark_stops_at_a_disagreement(benchmark, monkeypatch):
    monkeypatch.setattr("tagstruct.charts.Eisner.marginals", torch.zeros(2, 5, 5))
    with pytest.raises(SystemExit, match="Eisner marginals at 4 words: torch-struct differs"):
        benchmark()
