"""Whether two systems really differ: one run of each, or several with different seeds."""

import math
from collections.abc import Mapping, Sequence

import mpmath
import numpy as np

Ratios = Sequence[tuple[int, int]]


def terms_of(record: Mapping[str, str]) -> np.ndarray:
    """`[sentence, term]`, from a record of `by_sentence` in a run's metrics."""
    return np.array([record["right"].split(), record["of"].split()], float).T


def paired_bootstrap(first: Ratios, second: Ratios, samples: int = 10_000, seed: int = 0) -> dict[str, float]:
    """Compare two systems on a score that is a ratio of sums, given each sentence's two terms.

    This is the paired bootstrap test (Berg-Kirkpatrick, Burkett and Klein 2012).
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


def across_seeds(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    """The same figures for the mean of each system's runs, given as `[seed, sentence, term]`.

    Both the seeds and the sentences are samples, so the variance of the difference has two parts:

    - The sentences': how the difference between the systems' means varies from sentence to sentence.
    - The seeds': how each system's runs vary, less what is only their chance luck on these sentences, since
      the first part has that already. A system with one run has none that can be seen.

    It is a t test, whose degrees of freedom are Satterthwaite's (1946).
    """
    count = first.shape[1]
    means, influences, of_seeds, luck, unsureness = [], [], 0.0, 0.0, 0.0
    for terms in first, second:
        seeds, totals = len(terms), terms.sum(1).clip(min=[0, 1])
        scores = 100 * totals[:, 0] / totals[:, 1]
        influence = (100 * terms[..., 0] - scores[:, None] * terms[..., 1]) / totals[:, 1:]  # on the score
        means.append(scores.mean())
        influences.append(influence.mean(0))
        if seeds > 1:
            by_seed, seed_luck = scores.var(ddof=1) / seeds, influence.var(0, ddof=1).sum() / seeds
            of_seeds, luck = of_seeds + by_seed, luck + seed_luck
            unsureness += max(by_seed, seed_luck) ** 2 / (seeds - 1)
    of_sentences = float(np.square(influences[1] - influences[0]).sum()) * count / max(1, count - 1)
    variance, difference = of_sentences + max(0.0, of_seeds - luck), float(means[1] - means[0])
    if not variance:
        return dict.fromkeys(("difference", "low", "high"), difference) | {"p_value": float(not difference)}
    freedom = max(1.0, variance**2 / (unsureness + of_sentences**2 / max(1, count - 1)))

    error, factor = math.sqrt(variance), _critical_t(freedom)
    ends = {"low": difference - factor * error, "high": difference + factor * error}
    return {"difference": difference, **ends, "p_value": _p_value(min(abs(difference) / error, 1e3), freedom)}


def interval(terms: np.ndarray) -> tuple[float, float]:
    """The 95% interval of one score, from `[sentence, term]`. It is no narrower than if words erred alone."""
    count, (right, total) = len(terms), terms.sum(0).clip(min=[0, 1])
    share, steadied = right / total, (right + 2) / (total + 4)
    by_sentence = np.square(terms[:, 0] - share * terms[:, 1]).sum() / total**2 * count / max(1, count - 1)
    margin = _critical_t(max(1, count - 1)) * math.sqrt(max(by_sentence, steadied * (1 - steadied) / total))
    return 100 * max(0.0, share - margin), 100 * min(1.0, share + margin)


def _p_value(t: float, freedom: float) -> float:
    return float(mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + t * t), regularized=True))


def _critical_t(freedom: float) -> float:
    low, high = 1.9, 13.0  # The 97.5th percentile of t is between these.
    while high - low > 1e-3:
        middle = (low + high) / 2
        low, high = (middle, high) if _p_value(middle, freedom) > 0.05 else (low, middle)
    return high
