"""Pairing gold sentences with predicted ones, and turning counts into scores."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tagstruct.errors import UserError
from tagstruct.treebank import Sentence
from tagstruct.treebank.spelling import canonical_words

_SAME_ORDER = "both must hold the same sentences, with the same tokens, in the same order"


class Mismatch(UserError):
    """The gold and the predictions are not of the same sentences."""


def align(gold: Iterable[Sentence], predicted: Iterable[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Each gold sentence that has words, with its prediction: the same words, or none if the parse failed.

    A gold sentence with no words may be matched by an empty prediction or by nothing.
    """
    guesses = iter(predicted)
    guess = next(guesses, None)
    for truth in gold:
        if truth.words:
            if guess is None:
                raise Mismatch(
                    f"{truth.where or 'gold'}: the predictions end before this sentence; {_SAME_ORDER}"
                )
            if guess.words and guess.words != truth.words:
                _check_words(truth, guess)
            yield truth, guess
        elif guess is None or guess.words:
            continue
        guess = next(guesses, None)
    while guess is not None:
        if guess.words:
            raise Mismatch(f"{guess.where or 'predicted'}: the gold ends before this sentence; {_SAME_ORDER}")
        guess = next(guesses, None)


def _check_words(truth: Sentence, guess: Sentence) -> None:
    where = f"{guess.where or 'predicted'} against {truth.where or 'gold'}"
    for i, (a, b) in enumerate(zip(canonical_words(truth.words), canonical_words(guess.words), strict=False)):
        if a != b:
            raise Mismatch(
                f"{where}: word {i + 1} is {guess.words[i]!r}, not {truth.words[i]!r}; {_SAME_ORDER}"
            )
    if len(truth.words) != len(guess.words):
        raise Mismatch(f"{where}: {len(guess.words)} words, not {len(truth.words)}; {_SAME_ORDER}")


def total(counts: Iterable[Counter[str]]) -> Counter[str]:
    result: Counter[str] = Counter()
    for count in counts:
        result.update(count)
    return result


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def f_scores(n: Counter[str], f1: str = "f1") -> dict[str, float]:
    """From counts of `gold`, `predicted` and `matched` items. The F1 goes by the name `f1`."""
    return {
        "precision": percent(n["matched"], n["predicted"]),
        "recall": percent(n["matched"], n["gold"]),
        f1: percent(*f1_terms(n)),
    }


def f1_terms(n: Counter[str]) -> tuple[int, int]:
    return 2 * n["matched"], n["gold"] + n["predicted"]
