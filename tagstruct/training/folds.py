"""Cross-validation: each stretch of a treebank meets a parser that has learned from the rest."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tagstruct import threads
from tagstruct.errors import UserError
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training import config as configs
from tagstruct.training import outputs
from tagstruct.training.cache import Cache
from tagstruct.training.choosing import head_rules_for
from tagstruct.training.planning import plan
from tagstruct.training.recipe import Recipe
from tagstruct.training.trainer import train
from tagstruct.treebank import Sentence, Splits

log = logging.getLogger(__name__)


def folds(sentences: Sequence[Sentence], count: int) -> Iterator[tuple[list[Sentence], list[Sentence]]]:
    """The rest and the stretch. Stretches keep most documents whole, so their rare words are really new."""
    if count > len(sentences):
        raise UserError(f"{len(sentences)} sentence(s) are too few for {count} folds")
    for k in range(count):
        start, end = len(sentences) * k // count, len(sentences) * (k + 1) // count
        log.info("fold %d of %d", k + 1, count)
        yield [*sentences[:start], *sentences[end:]], list(sentences[start:end])


def cross_validated(
    splits: Splits, config: configs.Config, taught: list[Sentence], recipe: Recipe
) -> dict[str, Any]:
    """Each fold's parser chooses its best pass on dev, and is scored on the stretch that it has not seen."""
    scores = []
    for rest, held_out in folds(splits.train, config.data["folds"]):
        fold = Splits(rest, splits.dev, held_out)
        rules = head_rules_for(config.grammar.heads, fold)
        scores.append(
            train(fold, taught, rules, recipe, Cache.named(config.cache), lambda *_: None)[1]["test"]
        )
    return {"cross_validation": _summary(scores)}


def fold_parsers(
    run: Path, sentences: list[Sentence], count: int
) -> Iterator[tuple[Pipeline, list[Sentence]]]:
    """For each fold, a parser made by that run's recipe from the other sentences, and the fold's own."""
    config = configs.of_settings(outputs.settings_of(run))
    recipe = plan(config)
    for rest, held_out in folds(sentences, count):
        fold = Splits(rest, held_out, None)
        with threads.limit(threads.cores()):
            rules = head_rules_for(config.grammar.heads, fold)
            pipeline, _ = train(fold, [], rules, recipe, Cache.named(config.cache), lambda *_: None)
        yield pipeline, held_out


def _summary(scores: Sequence[dict[str, float]]) -> dict[str, Any]:
    """The folds' scores, with the mean and the sample standard deviation of those that all have."""
    columns = {
        name: [own[name] for own in scores] for name in scores[0] if all(name in own for own in scores)
    }
    return {
        "folds": list(scores),
        "mean": {name: statistics.fmean(column) for name, column in columns.items()},
        "deviation": {name: statistics.stdev(column) for name, column in columns.items()},
    }
