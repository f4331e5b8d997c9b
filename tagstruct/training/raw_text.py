"""The dev set scored as running text. Scores from its own words say nothing of the tokeniser."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from tagstruct.errors import UserError
from tagstruct.metrics import score_conll18
from tagstruct.pipeline.result import Result
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.treebank import Sentence
from tagstruct.treebank.augmentation import running_text
from tagstruct.treebank.reading import read_text
from tagstruct.treebank.surface import has_raw_text, paragraphs

log = logging.getLogger(__name__)

_FAR_BELOW = 0.85  # as a share of the score from words
_LEAST = {"words_f1": 85, "sentences_f1": 50}
_SPLITTING = {"words_f1": "Words", "sentences_f1": "Sentences"}  # our keys, and the shared task's
_PARSING = {"uas": "UAS", "las": "LAS"}


def raw_text_scores(
    from_words: Sequence[Result],
    tokeniser: Tokeniser,
    parse: Callable[[Sequence[Sentence]], list[Result]] | None,
) -> dict[str, float]:
    """Nothing, if the sentences have no raw text. Without `parse`, only the splitting is scored."""
    gold = [r.sentence for r in from_words if has_raw_text(r.sentence) and not r.sentence.is_partial]
    if not gold:
        return {}
    try:
        found = list(read_text(running_text(list(paragraphs(gold))), tokeniser))
        results = {result.words: result for result in from_words}  # Most sentences need no second parse.
        if parse:
            results |= {r.words: r for r in parse([s for s in found if s.words not in results])}
            found = [
                replace(s, heads=results[s.words].heads, relations=results[s.words].relations) for s in found
            ]
        else:
            gold, found = ([replace(s, heads=(0,) * len(s.words)) for s in side] for side in (gold, found))
        table = score_conll18(gold, found)
    except UserError as error:
        log.warning("the dev set cannot be scored as running text: %s", error)
        return {}
    return {key: table[name] for key, name in (_SPLITTING | (_PARSING if parse else {})).items()}


def warn_if_poor(from_text: Mapping[str, float], from_words: Mapping[str, float]) -> None:
    least = _LEAST | {key: _FAR_BELOW * from_words[key] for key in _PARSING if key in from_words}
    if poor := [f"{key} {from_text[key]:.1f}" for key in least if from_text.get(key, 100) < least[key]]:
        log.warning(
            "from running text the dev set scores far less than from its words (%s), as the text is split "
            "badly; give this model tokens or one sentence a line, or give training more raw text",
            ", ".join(poor),
        )
