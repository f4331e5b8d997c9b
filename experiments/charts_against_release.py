"""Time the charts beside those of version 0.1, which were not yet PyTorch operators.

Each version has a process of its own, on the same core, and the two take turns at each measurement. A time is
the least of all its turns.
"""

import argparse
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import runs

RELEASE = "527afc9"
CHARTS, CALLS = ("Eisner", "Sibling", "SpanningTree"), ("argmax", "marginals", "loss")
SIZES = (1, 25), (32, 25), (32, 50)  # sentences and words
TURNS = 45

# This uses only what both versions offer. It answers each line with the least seconds that a call took.
WORKER = """
import sys, time, torch
from tagstruct import charts

torch.set_num_threads(1)
for line in sys.stdin:
    name, call, batch, words = line.split()
    torch.manual_seed(0)
    chart, shape = getattr(charts, name), [int(batch)] + [int(words) + 1] * 3
    scores = [torch.randn(shape[:axes]) for axes in (3, 4)[: 1 + (name == "Sibling")]]
    lengths = torch.full(shape[:1], int(words))
    heads, leaves = chart(*scores, lengths).argmax, [score.clone().requires_grad_() for score in scores]
    times = []
    while len(times) < 3 or sum(times[1:]) < 0.03:
        start = time.perf_counter()
        if call == "loss":
            torch.autograd.grad(-chart(*leaves, lengths).log_prob(heads).sum(), leaves)
        else:
            getattr(chart(*scores, lengths), call)
        times.append(time.perf_counter() - start)
    print(min(times), flush=True)
"""


def worker(code: Path) -> subprocess.Popen[str]:
    command, environment = [sys.executable, "-P", "-c", WORKER], os.environ | {"PYTHONPATH": str(code)}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--output", type=Path, default=Path("outputs/release_0.1"), help="for its code")
    arguments.add_argument("--charts", nargs="+", choices=CHARTS, default=CHARTS)
    args = arguments.parse_args()
    if hasattr(os, "sched_setaffinity"):  # Cores differ in how busy their neighbours are.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with worker(runs.unpacked(RELEASE, args.output)) as old, worker(runs.ROOT) as new:

        def seconds(process: subprocess.Popen[str], *question: object) -> float:
            print(*question, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        def cell(*question: object) -> str:
            turns = [[seconds(process, *question) for process in (old, new)] for _ in range(TURNS)]
            before, now = map(min, zip(*turns, strict=True))
            return f"{before / now:.2f}×"

        header = ["Chart", "Call", *(f"{batch} × {words} words" for batch, words in SIZES)]
        rows = (
            [f"`{name}`", call, *(cell(name, call, *size) for size in SIZES)]
            for name, call in product(args.charts, CALLS)
        )
        runs.table(header, rows)


if __name__ == "__main__":
    main()
