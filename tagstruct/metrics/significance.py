"""The paired bootstrap test (Berg-Kirkpatrick, Burkett and Klein 2012)."""

from collections.abc import Sequence

import numpy as np

Ratios = Sequence[tuple[int, int]]


def paired_bootstrap(first: Ratios, second: Ratios, samples: int = 10_000, seed: int = 0) -> dict[str, float]:
    """Compare two systems on a score that is a ratio of sums, given each sentence's two terms.

    Returns the `difference` (second less first, in percent), the ends `low` and `high` of its 95% interval,
    and the two-sided `p_value`: how often resampling the sentences moves the difference by its own size.
    """
    terms = np.hstack([first, second]).astype(float)

    def difference(weights: np.ndarray) -> float:
        a, a_total, b, b_total = weights @ terms
        return float(100 * (b / max(b_total, 1) - a / max(a_total, 1)))

    n = len(terms)
    random = np.random.default_rng(seed)
    observed = difference(np.ones(n))
    drawn = np.array(
        [difference(np.bincount(random.integers(n, size=n), minlength=n)) for _ in range(samples)]
    )
    low, high = np.percentile(drawn, [2.5, 97.5]).tolist()
    extreme = int((abs(drawn - observed) >= abs(observed)).sum())
    return {"difference": observed, "low": low, "high": high, "p_value": (extreme + 1) / (samples + 1)}
