"""What a kernel can be asked to do with sentence `b` of a batch. A job holds the arrays for its results."""

import math
from typing import NamedTuple

import numpy as np

from tagstruct.charts.kernels.sentence import Arrays, Sentence, compiled, shared
from tagstruct.charts.kernels.simd import Chart
from tagstruct.charts.kernels.walks import find_best, find_first, find_samples

LOG_RANGE = 660.0  # float64 reaches exp(-708); the rest covers the number of items and their precision.

# A job that sums keeps a ledger, with these rows and a column for each sentence.
TILT = 0  # Given: what to add to the score of each word.
OFFSET = 1  # The score that centering took from every structure.
TOTAL = 2  # The rest of the log-partition, or NaN if that is out of range.
GROWTH = 3  # How much the items' scores rise with each word, if the total is out of range.


@compiled
class FirstJob(NamedTuple):
    """`BestJob` for one structure, which is quicker to run and to compile."""

    found: np.ndarray
    counts: np.ndarray

    def run(self, sentence: Sentence, chart: Chart, scores: Arrays, b: int) -> None:
        sentence.load(chart, scores, b)
        if sentence.inside(chart) != -math.inf:
            find_first(sentence, chart, self.found[b, 0])
            self.counts[b] = 1


@compiled
class BestJob(NamedTuple):
    """Find the best structures, and how many of them exist."""

    found: np.ndarray
    counts: np.ndarray

    def run(self, sentence: Sentence, chart: Chart, scores: Arrays, b: int) -> None:
        sentence.load(chart, scores, b)
        if sentence.inside(chart) != -math.inf:
            self.counts[b] = find_best(sentence, chart, self.found[b])


@compiled
class TotalJob(NamedTuple):
    """Only fill in the ledger."""

    ledger: np.ndarray

    def run(self, sentence: Sentence, chart: Chart, scores: Arrays, b: int) -> None:
        _sum(sentence, chart, scores, b, self.ledger)


@compiled
class MarginalJob(NamedTuple):
    """Find the marginals too, unless their arrays are empty."""

    ledger: np.ndarray
    marginals: Arrays

    def run(self, sentence: Sentence, chart: Chart, scores: Arrays, b: int) -> None:
        if _sum(sentence, chart, scores, b, self.ledger) and len(self.marginals[0]):
            sentence.outside(chart, self.ledger[TOTAL, b])
            sentence.store(chart, self.marginals, b)


@compiled
class SampleJob(NamedTuple):
    """Draw samples too."""

    ledger: np.ndarray
    found: np.ndarray
    seeds: np.ndarray

    def run(self, sentence: Sentence, chart: Chart, scores: Arrays, b: int) -> None:
        if _sum(sentence, chart, scores, b, self.ledger):
            find_samples(sentence, chart, self.found[b], self.seeds[b])


@shared
def _sum(sentence: Sentence, chart: Chart, scores: Arrays, b: int, ledger: np.ndarray) -> bool:
    """Run the inside pass, and return whether there is a total to go on from."""
    sentence.load(chart, scores, b)
    ledger[OFFSET, b] = sentence.center(chart, ledger[TILT, b])
    total = ledger[TOTAL, b] = sentence.inside(chart)
    if chart.one == 0:
        return total != -math.inf
    if abs(total) < LOG_RANGE:
        return True
    ledger[TOTAL, b], ledger[GROWTH, b] = math.nan, _growth(sentence, chart)
    return False


@shared
def _growth(sentence: Sentence, chart: Chart) -> float:
    """The mean score a word of the widest items that are still well within range."""
    growth = 0.0
    for w in range(1, sentence.n):
        logs, items = 0.0, 0
        for weight in sentence.row(chart, w):
            if weight > 0:
                logs += math.log(weight)
                items += 1
        if items:
            growth = logs / items / w
            if abs(growth * w) > LOG_RANGE * 2 / 3:
                break
    return growth
