"""The test across seeds and sentences, on simulated systems."""

import numpy as np
import pytest

from tagstruct.metrics.significance import across_seeds, interval


def p_values(trials, seeds, seed_noise, sentence_noise, gain=0.0):
    """Each sentence is hard or easy for all, suits each system more or less, and is luck in each run."""
    rng = np.random.default_rng(0)
    for _ in range(trials):
        words, ease = rng.integers(5, 40, 200), rng.normal(1.5, 0.7, 200)

        def system(skill):
            odds = skill + ease + rng.normal(0, sentence_noise, 200) + rng.normal(0, seed_noise, (seeds, 1))  # noqa: B023
            right = rng.binomial(words, 1 / (1 + np.exp(-odds)))  # noqa: B023
            return np.stack([right, np.broadcast_to(words, right.shape)], 2)  # noqa: B023

        yield across_seeds(system(0), system(gain))["p_value"]


@pytest.mark.parametrize(
    ("seeds", "seed_noise", "sentence_noise"), [(3, 0.08, 0.4), (3, 0.3, 0.1), (3, 0.0, 0.4), (5, 0.08, 0.0)]
)
def test_equal_systems_are_told_apart_about_one_time_in_twenty(seeds, seed_noise, sentence_noise):
    assert (
        0.025 <= np.mean(np.fromiter(p_values(400, seeds, seed_noise, sentence_noise), float) < 0.05) <= 0.08
    )


def test_a_real_gain_is_found():
    assert np.mean(np.fromiter(p_values(30, 3, 0.08, 0.4, gain=0.5), float) < 0.05) > 0.8


def test_the_interval_is_students_when_only_the_seeds_vary():
    first, second = (
        np.array([[[score, 100]] * 4 for score in seeds]) for seeds in ([70, 72, 74], [80, 82, 84])
    )
    test, error = across_seeds(first, second), (8 / 3) ** 0.5
    assert test == pytest.approx(
        {"difference": 10, "low": 10 - 2.776 * error, "high": 10 + 2.776 * error, "p_value": 0.0036}, abs=3e-3
    )
    assert across_seeds(first[:1], first[:1])["p_value"] == 1


def test_the_interval_of_five_sentences_holds_the_true_score_about_as_often_as_it_says():
    rng, held = np.random.default_rng(0), 0
    for _ in range(200):
        lengths = rng.integers(5, 35, 5)
        low, high = interval(np.stack([rng.binomial(lengths, rng.beta(7, 3, 5)), lengths], 1))
        held += low <= 70 <= high
    assert 182 <= held < 200
