"""What the scripts here share: training in a process of its own, timing a parser, and printing a table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import llvmlite.binding

ROOT = Path(__file__).parents[1]


def arguments(description: str | None, output: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("settings", nargs="*", help="overrides for every training run")
    parser.add_argument("--output", type=Path, default=Path("outputs", output), help="where the runs go")
    return parser


def train(output: Path, *settings: str) -> dict[str, Any]:
    """The run's metrics, with the whole process's `wall` and `cpu` seconds and peak `gigabytes`."""
    command = [sys.executable, "-m", "tagstruct.train", f"output={output}", "overwrite=true", *settings]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    metrics = json.loads((output / "metrics.json").read_bytes())
    seconds = {"wall": time.perf_counter() - start, "cpu": usage.ru_utime + usage.ru_stime}
    return {**metrics, **seconds, "gigabytes": peak}


def processor() -> str:
    """Its name, and the instructions that matter to the compact network."""
    features = llvmlite.binding.get_host_cpu_features()
    wanted = [name for name in ("avx2", "avx512f", "avxvnni", "avx512vnni") if features.get(name)]
    return f"{llvmlite.binding.get_host_cpu_name()} ({', '.join(wanted)})"


@contextmanager
def in_float32() -> Iterator[None]:
    """As on a processor with no instructions for 8-bit integers. Only newly loaded parsers follow this."""
    from tagstruct.networks import kernels

    real = kernels.packed
    with mock.patch.object(kernels, "packed", lambda weight, bias, int8: real(weight, bias, False)):
        yield


def median_seconds(
    jobs: Sequence[Callable[[], object]], rounds: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The jobs take turns, after a round that warms them up."""

    def seconds(job: Callable[[], object]) -> float:
        start = clock()
        job()
        return clock() - start

    times = [list(map(seconds, jobs)) for _ in range(1 + rounds)]
    return list(map(statistics.median, zip(*times[1:], strict=True)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time."""
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    for row in rows:
        print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in row), "|", flush=True)
