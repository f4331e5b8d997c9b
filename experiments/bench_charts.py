"""Time every chart beside torch-struct and SuPar, after checking that they agree, and print Markdown tables.

    python experiments/bench_charts.py                   # one core, batch 32; then two threads against one
    python experiments/bench_charts.py --device cuda     # batch 128

Each library gets the same random float32 scores, already in its own layout, and is timed through its public
interface from building the distribution to reading the result. Every tree has a single root.
"""

import argparse
import platform
import statistics
import sys
import time
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import rule_entries
import torch
from chart_entries import CHARTS, SEVERAL, Entry, Job, ours, peers, random_scores

from tagstruct.charts import Eisner, Grandchild, Sibling, SpanningTree
from tagstruct.runtime import threads

TASKS = "argmax", "marginals", "loss", "topk", "sample"  # The loss is the log-partition and its gradient.
PEERS = "torch-struct", "SuPar", "our tensor code"
RULES = "rules"  # Among the charts, it stands for a table of its own.
ROUNDS = 5
SLOW = 0.5  # A job that takes this many seconds is timed once.
TOLERANCE = 2e-3  # The peers sum in float32, and torch-struct adds 1e-5 to the Laplacian's entries.
GRANDCHILD_WORDS = 25  # The O(n⁴) items of its tensor code take gigabytes at 50 words.


def disagreement(task: str, entry: Entry, other: Entry) -> float:
    """How far `other` is from `entry`. Best structures may differ if their scores are the same."""
    expected, actual = entry.result(task), other.result(task)
    if task not in ("marginals", "loss"):
        dist = entry.build(*entry.scores)
        expected, actual = ([dist.log_prob(tree) for tree in trees] for trees in (expected, actual))
    if task == "sample":  # Any tree will do.
        expected, actual = ([value.isfinite().float() for value in values] for values in (expected, actual))
    return torch.stack([(x - y).abs().max() for x, y in zip(expected, actual, strict=True)]).max().item()


def measure(jobs: dict[str, Job], options: argparse.Namespace) -> dict[str, list[float]]:
    """Each job's best time in each round. Jobs take turns, so that a slow spell hits them all."""

    def clock() -> float:
        if options.device != "cpu":
            torch.cuda.synchronize(options.device)
        return time.process_time() if options.cpu_time else time.perf_counter()

    rounds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            if rounds[name] and rounds[name][0] > SLOW:
                continue
            times: list[float] = []
            while sum(times) < options.seconds / ROUNDS:
                start = clock()
                job()
                times.append(clock() - start)
            rounds[name].append(min(times))
    return rounds


def milliseconds(rounds: Sequence[float] | None) -> str:
    if rounds is None:
        return "–"
    best = min(rounds)
    return f"{float(f'{1000 * best:.3g}'):g} (+{statistics.median(rounds) / best - 1:.0%})"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def compare(chart: Any, words: int, options: argparse.Namespace) -> None:
    """Print the rows for one chart at one length."""
    scores = random_scores(chart, options.batch, words, options.device)
    lengths = torch.full((options.batch,), words, device=options.device)
    entries = {"": ours(chart, scores, lengths)}
    if options.device != "cpu" and chart(*scores).backend != "tensor":
        entries[", tensor code"] = ours(chart, scores, lengths, "tensor")
    our_names = list(entries)
    entries |= peers(chart, scores, lengths)
    for task in options.tasks:
        if task in ("topk", "sample") and chart is not Eisner:
            continue
        able = {name: entry for name, entry in entries.items() if task in entry.tasks}
        for name, entry in able.items():  # This also compiles our kernels.
            if not (gap := disagreement(task, entries[""], entry)) < TOLERANCE:
                name = name.strip(", ") or "tagstruct"
                sys.exit(f"{chart.__name__} {task} at {words} words: {name} differs by {gap:.2g}")
        rounds = measure({name: entry.job(task) for name, entry in able.items()}, options)
        fastest = min((min(rounds[peer]) for peer in PEERS if peer in rounds), default=None)
        for name in our_names:
            ratio = "–" if fastest is None else f"**{fastest / min(rounds[name]):.1f}×**"
            times = (milliseconds(rounds.get(column)) for column in (name, *PEERS))
            row(
                f"`{chart.__name__}`{name}",
                f"{task}({SEVERAL})" if task in ("topk", "sample") else task,
                words,
                *times,
                ratio,
            )


def compare_rules(options: argparse.Namespace) -> None:
    """Print the table of what is computed from rules, at the first length. Listing them is not timed."""
    header(f"At {options.words[0]} words", "tagstruct", "torch-struct", "Speed-up")
    for name, job, peer in rule_entries.cases(options.batch, options.words[0], options.device):
        if not (gap := (job() - peer()).abs().max().item()) < TOLERANCE:
            sys.exit(f"{name}: torch-struct differs by {gap:.2g}")
        first, second = measure({"ours": job, "theirs": peer}, options).values()
        row(name, milliseconds(first), milliseconds(second), f"**{min(second) / min(first):.1f}×**")


def scale(chart: type, options: argparse.Namespace) -> None:
    """Print the rows for one chart on one thread and on two."""
    batch, words = 128 if chart is Sibling else 1024, 50
    entry = ours(chart, random_scores(chart, batch, words, "cpu"), torch.full((batch,), words))

    def on(count: int, job: Job) -> Job:
        def run() -> Any:
            with threads.limit(count):
                return job()

        return run

    for task in TASKS[:2]:
        one, two = measure({str(count): on(count, entry.job(task)) for count in (1, 2)}, options).values()
        ratio = f"**{min(one) / min(two):.2f}×**"
        row(f"`{chart.__name__}`", task, batch, words, milliseconds(one), milliseconds(two), ratio)


def hardware(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine())
    return f"One core of {name} ({torch.backends.cpu.get_cpu_capability()})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, help="by default 32 on the CPU and 128 on a GPU")
    parser.add_argument("--words", type=int, nargs="+", default=[25, 50])
    parser.add_argument("--charts", nargs="+", choices=[*CHARTS, RULES], default=[*CHARTS, RULES])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seconds", type=float, default=0.5, help="the least time spent on each figure")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; skips the thread table")
    options = parser.parse_args()
    options.batch = options.batch or (32 if options.device == "cpu" else 128)
    if not find_spec("supar"):
        sys.exit("The benchmark needs SuPar: pip install --no-deps supar==1.1.4 dill")
    if options.device != "cpu" and not torch.cuda.is_available():
        sys.exit(f"--device is {options.device}, but torch finds no GPU")
    warnings.filterwarnings("ignore", message=".*(arg_constraints|non-tuple sequence)")  # From the peers.
    torch.set_num_threads(1)

    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "numba", "torch-struct", "supar"))
    print(f"{hardware(options.device)}, batch {options.batch}; {versions}.")
    print(
        f"Milliseconds a batch, in {'CPU' if options.cpu_time else 'wall-clock'} time: "
        f"the best of {ROUNDS} rounds, and how much slower the median round was."
    )
    if charts := [CHARTS[name] for name in options.charts if name != RULES]:
        header("Chart", "Task", "Words", "tagstruct", *PEERS, "Against the fastest")
    for chart in charts:
        for words in options.words:
            if chart is not Grandchild or words <= GRANDCHILD_WORDS:
                compare(chart, words, options)
    if RULES in options.charts:
        compare_rules(options)
    if charts and options.device == "cpu" and not options.cpu_time and threads.cores() > 1:
        header("Chart", "Task", "Batch", "Words", "One thread", "Two threads", "Speed-up")
        for chart in charts:
            if chart in (Eisner, Sibling, SpanningTree):
                scale(chart, options)


if __name__ == "__main__":
    main()
