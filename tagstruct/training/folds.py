"""Cross-validation: each stretch of a treebank meets a parser that has learned from the rest."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tagstruct.errors import UserError
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.runtime import threads
from tagstruct.training import learned
from tagstruct.training.cache import Cache
from tagstruct.training.config import schema as configs
from tagstruct.training.config.planning import plan
from tagstruct.training.config.recipe import Recipe
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.run import outputs
from tagstruct.training.selection import head_rules_for
from tagstruct.training.trainer import AuxiliaryData, train
from tagstruct.training.transfer.auxiliary import Sources
from tagstruct.training.transfer.student import Student
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits

log = logging.getLogger(__name__)

_ONE_IN = 10  # So many of a fold's training sentences give one to its dev set.


def folds(sentences: Sequence[Sentence], count: int) -> Iterator[tuple[list[Sentence], list[Sentence]]]:
    """The rest and the stretch. Stretches keep most documents whole, so their rare words are really new."""
    if count > len(sentences):
        raise UserError(f"{len(sentences)} sentence(s) are too few for {count} folds")
    for k in range(count):
        start, end = len(sentences) * k // count, len(sentences) * (k + 1) // count
        yield [*sentences[:start], *sentences[end:]], list(sentences[start:end])


def cross_validated(
    splits: Splits,
    config: configs.Config,
    student: Student,
    recipe: Recipe,
    auxiliary: AuxiliaryData,
    sources: learned.Sources,
) -> tuple[dict[str, Any], dict[str, str]]:
    """Each fold's parser chooses its best pass on dev, and is scored on the stretch that it has not seen.

    Returns the record for metrics.json, or else the reason why there is none.
    """
    treebank, others = splits.by_corpus()[""].train, [s for s in splits.train if s._corpus]
    scores, parts = [], [(rest + others, held) for rest, held in folds(treebank, config.data["folds"])]
    for rest, held_out in [([], treebank), *parts]:
        if reason := learned.why_not_scored(held_out, rest, sources):
            log.warning("data.folds gives no score, since a fold is not new: %s", reason)
            return {}, {"folds": reason}
    for number, (rest, held_out) in enumerate(parts, 1):
        log.info("fold %d of %d", number, len(parts))
        fold = Splits(rest, splits.dev, held_out)
        rules = head_rules_for(config.grammar.heads, fold)
        fold, taught = student.taught_in_fold(fold, rules)
        pipeline = train(fold, rules, recipe, Cache.named(config.cache), auxiliary._replace(taught=taught))
        evaluator = Evaluator(pipeline, recipe.given_tags)
        scores.append(evaluator.scores(evaluator.parse(held_out)))
    return {"cross_validation": _summary(scores)}, {}


def fold_parsers(
    run: Path, sentences: list[Sentence], count: int, workers: int | None
) -> Iterator[tuple[Pipeline, list[Sentence]]]:
    """For each fold, a parser made by that run's recipe from the other sentences, and the fold's own.

    Its best pass and its temperature are chosen on some of those others. It has the run's cache, if the run
    says which, and the run's threads unless there is a number of `workers`.
    """
    config, job = configs.of_settings(outputs.settings_of(run)), outputs.metrics_of(run)
    recipe, cache = plan(config), Cache.named(job.get("cache"))
    with threads.limit(workers or job.get("threads") or threads.cores()):
        sources = Sources(config, recipe, cache)
        if sources.init:
            sketches = learned.sources_of({sources.init.name: sources.init.pipeline.card})
            if reason := learned.why_not_scored(sentences, [], sketches):
                log.warning("the parsers that judge this file start afresh, since %s", reason)
                sources.init = None
        splits = sources.beside(Splits(sentences, [], None))
        auxiliary = sources.auxiliary(head_rules_for(config.grammar.heads, splits))
        for number, (rest, held_out) in enumerate(folds(sentences, count), 1):
            log.info("fold %d of %d", number, count)
            fold = with_own_dev(rest)
            yield train(fold, head_rules_for(config.grammar.heads, fold), recipe, cache, auxiliary), held_out


def with_own_dev(sentences: list[Sentence]) -> Splits:
    train = [sentence for number, sentence in enumerate(sentences, 1) if number % _ONE_IN]
    return Splits(train, sentences[_ONE_IN - 1 :: _ONE_IN], None)


def _summary(scores: Sequence[dict[str, float]]) -> dict[str, Any]:
    """The folds' scores, with the mean and the sample standard deviation of those that all have."""
    columns = {
        name: [of_fold[name] for of_fold in scores]
        for name in scores[0]
        if all(name in of_fold for of_fold in scores)
    }
    return {
        "folds": list(scores),
        "mean": {name: statistics.fmean(column) for name, column in columns.items()},
        "deviation": {name: statistics.stdev(column) for name, column in columns.items()},
    }
