"""Sentences that a model has learned, or that one which it came from has, get no score.

Standard splits repeat a few sentences, such as `Thanks.`, and those stay scored.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
import torch

from tagstruct.models.sketch import Sketch, letters_of
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import word_count

log = logging.getLogger(__name__)

_MUCH = 0.2  # of the words
_BY_CHANCE = 0.005  # A sketch is believed if new sentences would so seldom seem as many to be in it.

Sources = Mapping[str, Sequence[Sketch]]
"""By the name of each model that a new model comes from, the sketches of all that went into it."""


def sources_of(cards: Mapping[str, Mapping[str, Any]]) -> Sources:
    """From the cards of the models that a new one comes from."""
    for name in (name for name, card in cards.items() if "sketches" not in card):
        log.warning("%s has no record of the sentences that it learned; score only others", name)
    return {name: [Sketch(*saved) for saved in card.get("sketches", ())] for name, card in cards.items()}


def record(texts: Sequence[Sequence[Sentence]], sources: Sources) -> list[tuple[int, str]]:
    """For the card of a model that has learned these texts."""
    sketches = dict.fromkeys(chain(map(Sketch.of, filter(None, texts)), *sources.values()))
    return [(sketch.size, sketch.bits) for sketch in sketches]


def scorable(splits: Splits, sources: Sources) -> tuple[Splits, dict[str, str]]:
    """The splits without a dev or a test set that was much learned, and the reasons by split."""
    reasons: dict[str, str] = {}
    kept: dict[str, list[Sentence]] = {"dev": [], "test": []}
    for (corpus, its_splits), split in product(splits.by_corpus().items(), kept):
        name, scored = f"{corpus} {split}".lstrip(), getattr(its_splits, split) or []
        if scored and (reason := why_not_scored(scored, splits.train, sources)):
            picks = ", and the last pass is kept" * (name == "dev")
            log.warning("the %s set gets no score%s: %s; score other sentences", name, picks, reason)
            reasons[name] = reason
        else:
            kept[split] += scored
    return replace(splits, dev=kept["dev"], test=kept["test"] or None), reasons


def why_not_scored(scored: Sequence[Sentence], train: Sequence[Sentence], sources: Sources) -> str | None:
    learned = {letters_of(sentence.words) for sentence in train}
    repeated = word_count(s for s in scored if letters_of(s.words) in learned) / max(1, word_count(scored))
    if repeated >= _MUCH:
        return f"{repeated:.0%} of it is in the training sentences too"
    for name, sketches in sources.items():
        share = min(1.0, repeated + sum(_share_in(sketch, scored, train) for sketch in set(sketches)))
        if share >= _MUCH:
            return f"about {share:.0%} of it was learned by {name}"
    return None


def _share_in(sketch: Sketch, scored: Sequence[Sentence], train: Sequence[Sentence]) -> float:
    """Of the scored words. Two or three sentences prove nothing, unless the training ones are in it too."""
    lengths = {letters_of(sentence.words): len(sentence.words) for sentence in scored}
    is_in, chance = sketch.look_up(lengths)
    evidence = is_in
    if is_in.all() and (of_training := sketch.look_up({letters_of(s.words) for s in train})[0]).all():
        evidence = np.concatenate([is_in, of_training])
    hits = torch.arange(int(evidence.sum()), len(evidence) + 1, dtype=torch.float64)
    if_new = torch.distributions.Binomial(len(evidence), hits.new_tensor(chance))
    if if_new.log_prob(hits).exp().sum() > _BY_CHANCE:
        return 0.0
    return max(0.0, (float(np.average(is_in, weights=list(lengths.values()))) - chance) / (1 - chance))
