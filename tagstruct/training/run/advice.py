"""What to tell someone with little data: how far to believe the score, and what would help most."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from tagstruct.metrics.significance import interval, terms_of
from tagstruct.training.config.schema import Config
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import word_count

log = logging.getLogger(__name__)

_SMALL_DEV, _SMALL_TREEBANK = 1_000, 10_000  # words
_MANY_NEW_WORDS = 0.2


def is_too_small(dev: Sequence[Sentence]) -> bool:
    """Whether the best pass on it would mostly be the luckiest."""
    return word_count(dev) < _SMALL_DEV


def advise(config: Config, splits: Splits, metrics: Mapping[str, Any]) -> None:
    if is_too_small(splits.dev) and (terms := metrics["by_sentence"].get("dev")):
        low, high = interval(terms_of(terms))
        log.warning(
            "dev has only %d sentence(s), so its %s could be from %.0f to %.0f (a 95%% interval), and the "
            "last pass was kept, not the best; data.folds=5 gives a surer score",
            *(len(splits.dev), metrics["breakdown"]["measure"], low, high),
        )
    if word_count(splits.train) < _SMALL_TREEBANK and not config.init and (helps := _helps(config, splits)):
        log.info("with so few sentences, what would help most is %s", "; then ".join(helps))


def _helps(config: Config, splits: Splits) -> list[str]:
    """Those that the job does not use yet. docs/annotation.md has what each gains."""
    known = {word.lower() for sentence in splits.train for word in sentence.words}
    are_new = [word.lower() not in known for sentence in splits.dev for word in sentence.words]
    new = sum(are_new) / max(1, len(are_new))
    helps = []
    if not (config.data.get("lexicon") or splits.train[0].columns) and new > _MANY_NEW_WORDS:
        helps.append(f"a word list, as data.lexicon ({new:.0%} of dev's words are new)")
    if not config.data.get("related"):
        helps.append("a treebank of a related language, as data.related")
    if config.encoder.get("name"):  # It gains more by a related treebank than a linear model does.
        return helps[::-1]
    return ["encoder=pretrained, if one knows the language", *helps]
