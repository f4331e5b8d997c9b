"""Scores for function tags, such as the `SBJ` of `NP-SBJ`, after Blaheta and Charniak (2000).

They are taken on the phrases that the parser has right, so that they do not count its errors again.
"""

import re
from collections import Counter
from collections.abc import Sequence

from tagstruct.metrics.alignment import align, f_scores
from tagstruct.metrics.brackets import scored_phrases
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import Bracket

_ONE_TAG = re.compile(r"[^-=]+")


def score_functions(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, float]:
    """Nothing unless both sides have function tags. `PP-LOC-CLR` has two."""
    if not all(any(sentence.functions for sentence in side) for side in (gold, predicted)):
        return {}
    n = Counter[str]()
    for truth, guess in align(gold, predicted):
        right, found = _tags(truth, truth), _tags(guess, truth)
        for phrase in right.keys() & found.keys():
            truths, guesses = right[phrase], found[phrase]
            n.update(gold=len(truths), predicted=len(guesses), matched=len(truths & guesses))
    return {f"function_{name}": f_scores(n)[name] for name in ("recall", "precision", "f1")}


def _tags(sentence: Sentence, truth: Sentence) -> dict[Bracket, set[str]]:
    functions = sentence.functions or {}
    phrases = scored_phrases(sentence.tree, truth.tree) if sentence.tree else []
    return {scored: set(_ONE_TAG.findall(functions.get(phrase, ""))) for scored, phrase in phrases}
