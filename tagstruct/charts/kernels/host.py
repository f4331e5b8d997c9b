"""Running a chart's Numba kernel on a batch of tensors.

Sums are taken over float64 probabilities, which keeps `exp` out of the inner loops. Scores are first shifted
in ways that take the same from every structure, so that none exceeds 0. A long or sharply scored sentence
may still run out of range, so a total is believed only if it is proved:

1. No weight exceeds 1, so the number of structures bounds what underflow can lose. For most sentences that
   is nothing beside the total.
2. Otherwise the inside pass runs again, rounding up wherever it had rounded down to 0. The truth lies between
   the two totals, so it is enough that they agree.
3. Failing that, every word's score is raised or lowered by a *tilt* that keeps the items near 1, and the
   sentence is tried again.
4. What a few tilts cannot settle is done in log space, which is always right and 10 to 20 times as slow.

One thread does all of a sentence, so its result depends neither on the number of threads nor on the batch.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagstruct.charts.devices import wide
from tagstruct.charts.kernels import jobs
from tagstruct.charts.kernels.jobs import GROWTH, LOG_RANGE, OFFSET, TILT, TOTAL
from tagstruct.charts.kernels.simd import CeilingChart, Chart, LogChart, MaxChart, RealChart, allocate
from tagstruct.charts.recurrence.listing import Rules
from tagstruct.runtime import threads

PROJECTIVE_TREES = 27 / 4  # n words have fewer projective trees than the nth power of this.
_STEPS_PER_THREAD = 1_000_000  # Less work than this is not worth waking a thread for.
_MOST_STEPS_AS_RULES = 1_100_000  # Eisner's chart for 102 words.
_TRIES = 4
_AGREEMENT = 1e-10


def arrays(tensors: Sequence[Tensor]) -> tuple[np.ndarray, ...]:
    """The tensors as contiguous arrays, sharing their memory where they can."""
    return tuple([np.ascontiguousarray(x.numpy(force=x.requires_grad or not x.is_cpu)) for x in tensors])


def tensors(arrays: Sequence[np.ndarray], device: torch.device) -> tuple[Tensor, ...]:
    """The arrays as tensors on `device`, with float64 narrowed if the device lacks it."""
    results = map(torch.from_numpy, arrays)
    if device.type == "cpu":
        return tuple(results)
    return tuple(x.to(device, wide(device) if x.dtype == torch.float64 else x.dtype) for x in results)


def seeds(seed: Tensor, count: int) -> np.ndarray:
    """The seeds of `count` independent random streams."""
    return torch.randint(2**62, (count,), generator=torch.Generator().manual_seed(int(seed))).numpy()


def grain(steps: int) -> int:
    """The fewest sentences that deserve a thread, if each takes so many steps."""
    return 1 + _STEPS_PER_THREAD // (steps + 10_000)


def deal(run: Callable[[np.ndarray], None], batch: int, steps: int) -> None:
    """Give each thread every so many sentences, which evens out a batch that is sorted by length."""
    hands = batch // grain(steps)
    if hands < 2 or (hands := min(hands, threads.count())) < 2:
        return run(np.arange(batch))

    def play(start: int, stop: int) -> None:
        for first in range(start, stop):
            run(np.arange(first, batch, hands))

    threads.split(play, hands)


class Layout(NamedTuple):
    """The sizes that a chart needs for a batch."""

    cells: tuple[int, int, int]  # Tables, rows and columns.
    structure: tuple[int, ...]  # The shape of one structure.
    steps: int  # Roughly, the work of one sentence.
    branching: float  # n words have fewer structures than the nth power of this.


class Kernel(NamedTuple):
    """A back end made from a chart's kernel, which runs a job on some sentences of a batch."""

    run: Callable[..., None]
    layout: Callable[..., Layout]  # From the shapes of the scores.
    rules: Callable[..., Rules] | None = None  # From `single_root` and those shapes.

    def listed(self, scores: Sequence[Tensor], single_root: bool) -> Rules | None:
        """The chart as rules, which give the gradient of the marginals; unless they are too many to list."""
        shapes = [score.shape for score in scores]
        is_small = self.layout(*shapes).steps <= _MOST_STEPS_AS_RULES
        return self.rules(single_root, *shapes) if self.rules and is_small else None

    def decode(self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> tuple[Tensor, ...]:
        batch = _Batch(self, scores, lengths, single_root)
        counts, found = batch.best(1)
        return tensors([counts.astype(bool), found[:, 0]], lengths.device)

    def topk(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, k: int
    ) -> tuple[Tensor, ...]:
        counts, found = _Batch(self, scores, lengths, single_root).best(k)
        return tensors([np.arange(k)[:, None] < counts, found.swapaxes(0, 1)], lengths.device)

    def marginalize(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, with_marginals: bool
    ) -> tuple[Tensor, ...]:
        batch = _Batch(self, scores, lengths, single_root)
        marginals = [np.empty(x.shape if with_marginals else (0,) * x.ndim, x.dtype) for x in batch.scores]
        results = marginals if with_marginals else []
        log_partition = batch.sum(jobs.MarginalJob(batch.ledger(), tuple(marginals)), results)
        return tensors([log_partition, *results], lengths.device)

    def sample(
        self, scores: Sequence[Tensor], lengths: Tensor, single_root: bool, count: int, seed: Tensor
    ) -> tuple[Tensor, ...]:
        batch = _Batch(self, scores, lengths, single_root)
        found = batch.structures(count)
        log_partition = batch.sum(jobs.SampleJob(batch.ledger(), found, seeds(seed, len(found))), [found])
        return tensors([np.tile(log_partition != -np.inf, (count, 1)), found.swapaxes(0, 1)], lengths.device)


class _Batch:
    def __init__(self, kernel: Kernel, scores: Sequence[Tensor], lengths: Tensor, single_root: bool) -> None:
        converted = arrays([*scores, lengths])
        self.scores, self.lengths = converted[:-1], converted[-1]
        self.kernel, self.single_root = kernel, single_root
        self.layout = kernel.layout(*[score.shape for score in self.scores])

    def structures(self, count: int) -> np.ndarray:
        return np.zeros((len(self.lengths), count, *self.layout.structure), np.int64)

    def ledger(self) -> np.ndarray:
        return np.zeros((GROWTH + 1, len(self.lengths)))

    def best(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """How many structures each sentence has, up to `k`, and those structures."""
        job = (jobs.FirstJob if k == 1 else jobs.BestJob)(
            self.structures(k), np.zeros(len(self.lengths), np.int64)
        )
        deal(lambda sentences: self._run(job, MaxChart, sentences), len(self.lengths), self.layout.steps)
        return job.counts, job.found

    def sum(self, job: jobs.MarginalJob | jobs.SampleJob, results: Sequence[np.ndarray]) -> np.ndarray:
        """Run a job that sums, and return the log-partitions. A sentence with no structure gets 0 results."""
        total, steps = job.ledger[TOTAL], self.layout.steps
        deal(lambda sentences: self._run(job, RealChart, sentences), len(total), steps)
        a_word = math.log(self.layout.branching)
        if not total.min(initial=0) + LOG_RANGE > a_word * self.scores[0].shape[1]:  # Usually all are proved.
            doubtful = np.flatnonzero(~(np.minimum(total, 0) + LOG_RANGE > a_word * self.lengths))
            deal(lambda share: self._settle(job, doubtful[share]), len(doubtful), steps)
            for result in results:
                result[total == -np.inf] = 0
        return job.ledger[OFFSET] + total

    def _settle(self, job: jobs.MarginalJob | jobs.SampleJob, doubtful: np.ndarray) -> None:
        """Steps 2 to 4 above."""
        tilt, total, growth = job.ledger[TILT], job.ledger[TOTAL], job.ledger[GROWTH]
        for attempt in range(1, _TRIES + 1):
            ceiling = jobs.TotalJob(job.ledger.copy())
            in_range = doubtful[~np.isnan(total[doubtful])]
            self._run(ceiling, CeilingChart, in_range)
            gap = abs(ceiling.ledger[TOTAL, doubtful] - total[doubtful])
            growth[in_range] = total[in_range] / self.lengths[in_range]
            doubtful = doubtful[~(gap < _AGREEMENT)]
            if attempt < _TRIES:
                tilt[doubtful] = (tilt[doubtful] - growth[doubtful]).clip(-LOG_RANGE, LOG_RANGE)
                self._run(job, RealChart, doubtful)
        tilt[doubtful] = 0
        self._run(job, LogChart, doubtful)

    def _run(self, job: tuple[object, ...], semiring: type[Chart], sentences: np.ndarray) -> None:
        if len(sentences):
            chart = allocate(semiring, *self.layout.cells)
            self.kernel.run(job, chart, sentences, self.scores, self.lengths, self.single_root)
