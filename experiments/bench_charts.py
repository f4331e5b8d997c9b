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
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch_struct
from torch import Tensor
from torch.nn.functional import pad

from tagstruct import threads
from tagstruct.charts import Eisner, Grandchild, Sibling, SpanningTree

CHARTS = {chart.__name__: chart for chart in (Eisner, Sibling, SpanningTree, Grandchild)}
TASKS = "argmax", "marginals", "loss"  # The loss is the log-partition, with its backward pass.
PEERS = "torch-struct", "SuPar"
ROUNDS = 5
TOLERANCE = 2e-3  # The peers sum in float32, and torch-struct adds 1e-5 to the Laplacian's entries.
GRANDCHILD_WORDS = 25  # Its O(n⁴) items take gigabytes at 50 words.

Job = Callable[[], Any]


class Entry(NamedTuple):
    """One library's version of one chart, and how to put its results in our layout."""

    build: Callable[..., Any]
    scores: Sequence[Tensor]
    arcs: Callable[[Tensor], Tensor] = lambda arcs: arcs
    heads: Callable[[Tensor], Tensor] = lambda heads: heads
    log_partition: str = "log_partition"
    tasks: Sequence[str] = TASKS

    def job(self, task: str) -> Job:
        if task != "loss":
            return lambda: getattr(self.build(*self.scores), task)

        def loss() -> tuple[Tensor, ...]:
            total = getattr(self.build(*self.scores), self.log_partition)
            return *torch.autograd.grad(total.sum(), self.scores), total

        return loss

    def result(self, task: str) -> list[Tensor]:
        """The heads, or else the arcs' marginals, followed for the loss by the log-partition."""
        output = self.job(task)()
        if task == "argmax":
            return [self.heads(output)]
        arcs = self.arcs(output[0] if isinstance(output, tuple) else output)
        return [arcs, output[-1]] if task == "loss" else [arcs]


def random_scores(chart: type, batch: int, words: int, device: str) -> list[Tensor]:
    generator, size = torch.Generator().manual_seed(0), words + 1
    scores = [torch.randn(batch, size, size, generator=generator)]
    for _ in range({Sibling: 1, Grandchild: 2}.get(chart, 0)):
        scores.append(torch.randn(batch, size, size, size, generator=generator))
    if len(scores) > 1:
        scores[1].diagonal(0, 1, 2).zero_()  # SuPar has no score for being a head's first modifier.
    return [score.to(device) for score in scores]


def leaves(*scores: Tensor) -> list[Tensor]:
    """Contiguous copies that require a gradient, as a model's scores do in training."""
    return [score.clone(memory_format=torch.contiguous_format).requires_grad_() for score in scores]


def ours(chart: type, scores: Sequence[Tensor], lengths: Tensor, backend: str | None = None) -> Entry:
    return Entry(lambda *scores: chart(*scores, lengths, backend=backend), leaves(*scores))


def peers(chart: type, scores: Sequence[Tensor], lengths: Tensor) -> dict[str, Entry]:
    import supar.structs as supar

    def with_root(arcs: Tensor) -> Tensor:
        """From torch-struct's layout, which has the root's arcs on the diagonal."""
        root = arcs.diagonal(0, 1, 2)
        return pad(torch.cat([root[:, None], arcs - root.diag_embed()], 1), (1, 0))

    arc, entries = scores[0], {}
    if chart is Sibling:
        entries["SuPar"] = Entry(
            lambda *scores: supar.Dependency2oCRF(scores, lengths),
            leaves(arc.mT, scores[1].permute(0, 3, 1, 2)),
            arcs=lambda arcs: arcs.mT,
        )
    elif chart is not Grandchild:
        first = torch_struct.DependencyCRF if chart is Eisner else torch_struct.NonProjectiveDependencyCRF
        second = supar.DependencyCRF if chart is Eisner else supar.MatrixTree
        entries["torch-struct"] = Entry(
            lambda arc: first(arc, lengths, multiroot=False),
            leaves(arc[:, 1:, 1:].diagonal_scatter(arc[:, 0, 1:], 0, 1, 2)),
            arcs=with_root,
            heads=lambda marks: with_root(marks).argmax(1),
            log_partition="partition",
            tasks=TASKS if chart is Eisner else TASKS[1:],
        )
        entries["SuPar"] = Entry(lambda arc: second(arc, lengths), leaves(arc.mT), arcs=lambda arcs: arcs.mT)
    return entries


def disagreement(name: str, task: str, entry: Entry, other: Entry) -> str | None:
    """How `other` differs from `entry`. Best trees may differ if their scores are the same."""
    expected, actual = entry.result(task), other.result(task)
    if task == "argmax":
        dist = entry.build(*entry.scores)
        expected, actual = [dist.log_prob(*expected)], [dist.log_prob(*actual)]
    gap = torch.stack([(x - y).abs().max() for x, y in zip(expected, actual, strict=True)]).max().item()
    return None if gap < TOLERANCE else f"{name} differs by {gap:.2g}"


def measure(jobs: dict[str, Job], options: argparse.Namespace) -> dict[str, list[float]]:
    """Each job's best time in each round. Jobs take turns, so that a slow spell hits them all."""

    def clock() -> float:
        if options.device != "cpu":
            torch.cuda.synchronize(options.device)
        return time.process_time() if options.cpu_time else time.perf_counter()

    rounds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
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
    if chart is Eisner and options.device != "cpu" and find_spec("triton"):
        entries[", Triton"] = ours(chart, scores, lengths, "triton")
    our_names = list(entries)
    entries |= peers(chart, scores, lengths)
    for task in options.tasks:
        able = {name: entry for name, entry in entries.items() if task in entry.tasks}
        for name, entry in able.items():  # This also compiles our kernels.
            if problem := disagreement(name.strip(", ") or "tagstruct", task, entries[""], entry):
                sys.exit(f"{chart.__name__} {task} at {words} words: {problem}")
        rounds = measure({name: entry.job(task) for name, entry in able.items()}, options)
        fastest = min((min(rounds[peer]) for peer in PEERS if peer in rounds), default=None)
        for name in our_names:
            ratio = "–" if fastest is None else f"**{fastest / min(rounds[name]):.1f}×**"
            times = (milliseconds(rounds.get(column)) for column in (name, *PEERS))
            row(f"`{chart.__name__}`{name}", task, words, *times, ratio)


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
    parser.add_argument("--charts", nargs="+", choices=CHARTS, default=list(CHARTS))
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
    header("Chart", "Task", "Words", "tagstruct", *PEERS, "Against the faster peer")
    charts = [CHARTS[name] for name in options.charts]
    for chart in charts:
        for words in options.words:
            if chart is not Grandchild or words <= GRANDCHILD_WORDS:
                compare(chart, words, options)
    if options.device == "cpu" and not options.cpu_time and threads.cores() > 1:
        header("Chart", "Task", "Batch", "Words", "One thread", "Two threads", "Speed-up")
        for chart in charts:
            if chart is not Grandchild:
                scale(chart, options)


if __name__ == "__main__":
    main()
