"""Scores for function tags, such as the `SBJ` of `NP-SBJ`, after Blaheta and Charniak (2000).

They are taken on the phrases that the parser has right, so that they do not count its errors again.
"""

import re
from collections import Counter
from collections.abc import Sequence

from tagstruct.metrics.alignment import align, percent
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
            n.update(
                gold=len(right[phrase]), found=len(found[phrase]), both=len(right[phrase] & found[phrase])
            )
    return {
        "function_recall": percent(n["both"], n["gold"]),
        "function_precision": percent(n["both"], n["found"]),
        "function_f1": percent(2 * n["both"], n["gold"] + n["found"]),
    }


def _tags(sentence: Sentence, truth: Sentence) -> dict[Bracket, set[str]]:
    functions = sentence.functions or {}
    phrases = scored_phrases(sentence.tree, truth.tree) if sentence.tree else []
    return {scored: set(_ONE_TAG.findall(functions.get(phrase, ""))) for scored, phrase in phrases}
