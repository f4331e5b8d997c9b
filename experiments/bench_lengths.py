"""Time each chart's marginals from 10 to 1,000 words, to show that none grows faster than its order.

    python experiments/bench_lengths.py [--scale 10]

A cell is CPU nanoseconds a step, where a sentence of n words takes n³ steps (n⁴ for `Grandchild`, and n tags²
for `LinearChain`). So a row that is level or falls follows its order, and a jump would show as a rise.
"""

import argparse
import time

import runs
import torch
from chart_entries import CHARTS, TAGS, random_scores

from tagstruct.charts import Grandchild, LinearChain, Sibling

WORDS = 10, 30, 100, 250, 300, 500, 1000
LONGEST = {Sibling: 300, Grandchild: 100}  # Their scores are cubic: at 1,000 words, 4 GB a tensor.
SECONDS = 0.1


def steps(chart: type, words: int) -> int:
    return words * TAGS**2 if chart is LinearChain else words ** (4 if chart is Grandchild else 3)


def nanoseconds(chart: type, words: int, scale: float) -> float:
    batch = 32 if words <= 30 else 1  # Or else a short sentence would time only the call.
    scores = [score * scale for score in random_scores(chart, batch, words, "cpu")]
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < SECONDS:  # The first may compile.
        start = time.process_time()
        _ = chart(*scores).marginals
        times.append(time.process_time() - start)
    return 1e9 * min(times) / batch / steps(chart, words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="the scores' standard deviation")
    parser.add_argument("--charts", nargs="+", choices=CHARTS, default=list(CHARTS))
    args = parser.parse_args()
    torch.set_num_threads(1)

    def row(name: str) -> list[object]:
        chart = CHARTS[name]
        longest = LONGEST.get(chart, WORDS[-1])
        return [f"`{name}`", *(nanoseconds(chart, n, args.scale) if n <= longest else "–" for n in WORDS)]

    runs.table(["Words", *map(str, WORDS)], map(row, args.charts))


if __name__ == "__main__":
    main()
