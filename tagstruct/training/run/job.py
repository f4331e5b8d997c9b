"""One training job: from a config to a folder with a model and its metrics."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from tagstruct.errors import UserError
from tagstruct.models import storage
from tagstruct.models.sources import short_name
from tagstruct.runtime import threads
from tagstruct.training import learned
from tagstruct.training.cache import Cache, code_version, fingerprint
from tagstruct.training.config import schema as configs
from tagstruct.training.config.planning import plan
from tagstruct.training.config.recipe import WARM_START_NOTE
from tagstruct.training.config.unused import warn_of_unused
from tagstruct.training.corpora import read_corpora
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.folds import cross_validated
from tagstruct.training.loop import Record
from tagstruct.training.raw_text import warn_if_poor
from tagstruct.training.run import outputs, predictions, tracking
from tagstruct.training.run.advice import advise
from tagstruct.training.run.card import card_for
from tagstruct.training.run.sweep import Place
from tagstruct.training.selection import head_rules_for
from tagstruct.training.trainer import annotation, train
from tagstruct.training.transfer.auxiliary import Sources
from tagstruct.training.transfer.student import Student
from tagstruct.treebank.sentence import word_count

log = logging.getLogger(__name__)

# These keys do not change the model, or do so only through another that refers to them.
_INCIDENTAL = "output", "overwrite", "cache", "threads", "logger", "pretrained", "card"
_SHOWN_FIRST = "words_f1", "sentences_f1", "f1", "precision", "recall", "uas", "las"


def run(composed: DictConfig, place: Place | None = None) -> None:
    """`place` is None unless the job is one of a sweep."""
    prefix = f"[{place.name}] " if place and place.name else ""
    with _messages(prefix):
        try:
            metrics = _train(configs.checked(composed), place)
        except Exception as error:
            if not prefix:
                raise
            # The other jobs go on, and when all have ended Hydra raises the first failure.
            log.error("failed: %s", error, exc_info=not isinstance(error, UserError | OSError))
            raise UserError(f"{prefix}failed: {error}") from error
    shown = dict.fromkeys([*_SHOWN_FIRST, *metrics["measures"]])
    for corpus, by_split in {"": metrics, **metrics.get("more", {})}.items():
        for split, title in {"dev": "dev", "dev_text": "dev, from running text", "test": "test"}.items():
            if scores := by_split.get(split):
                line = "  ".join(f"{key} {scores[key]:.2f}" for key in shown if key in scores)
                print(prefix + f"{corpus} {title}: {line}".lstrip())
    for split, reason in metrics["unscored"].items():
        print(f"{prefix}{split}: no score, since {reason}")
    if validation := metrics.get("cross_validation"):
        mean, deviation = validation["mean"], validation["deviation"]
        figures = (f"{key} {mean[key]:.2f} ± {deviation[key]:.2f}" for key in shown if key in mean)
        print(f"{prefix}{len(validation['folds'])} folds:", "  ".join(figures))


def show_plan(composed: DictConfig) -> None:
    config = configs.checked(composed)
    with _messages(""):
        print(plan(config).table())
        if config.init or config.data.get("related"):
            print(WARM_START_NOTE)
        warn_of_unused(config)


def _train(config: configs.Config, place: Place | None) -> dict[str, Any]:
    start, output = time.perf_counter(), Path(config.output).expanduser()
    if place:
        output /= place.folder
        config.pruner.floor = min(config.pruner.floor, place.floor or 1)
    recipe, wandb = plan(config), tracking.options(config.logger)
    warn_of_unused(config)
    code = fingerprint(code_version(), recipe)  # This reads the sources now, just after their import.
    settings = _settings(config)
    model_files = storage.file_names(recipe.components)
    outputs.refuse_to_overwrite(output, settings, config.overwrite, model_files)
    cache = Cache.named(config.cache)
    sources = Sources(config, recipe, cache)
    config.init = config.init if sources.init else None  # A linear model is not gone on from.
    splits = sources.beside(read_corpora(config))
    format = "columns" if splits.train[0].columns else recipe.formalism.output
    predicted = predictions.file_names(format, has_test=bool(splits.by_corpus()[""].test))
    student = Student(config, splits)
    rules = head_rules_for(config.grammar.heads, splits)
    with (
        outputs.claimed(output, settings, config.overwrite, rules, model_files, predicted),
        threads.limit(config.threads or threads.cores()),
        tracking.tracked() as tracker,
    ):
        to_learn, taught = student.taught(output / "teacher", train_teacher=partial(_train, place=None))
        parents = _parents(config, sources, student)
        sketches = learned.sources_of(parents)
        splits, unscored = learned.scorable(splits, sketches)
        to_learn = replace(splits, train=to_learn.train)
        auxiliary = sources.auxiliary(rules)._replace(taught=taught)
        if wandb:
            if place and not wandb.group:
                wandb = replace(wandb, group=place.group(Path(config.output).resolve().name))
            data = [annotation(split or []) for split in (splits.train, splits.dev, splits.test, taught)]
            auxiliary_key = (
                rules and rules.to_dict(),
                auxiliary.source and auxiliary.source.identity,
                repr(auxiliary.rows),
            )
            key = fingerprint(code, settings, data, *auxiliary_key)
            tracker.start(wandb, output, (place and place.name) or output.resolve().name, settings, key)

        history: dict[str, list[Record]] = {}

        def report(stage: str, record: Record) -> None:
            history.setdefault(stage, []).append(record)
            figures = (f"{name} {value:.4g}" for name, value in record.items() if name != "pass")
            log.info("%s, pass %d: %s", stage, record["pass"], ", ".join(figures))
            tracker.record(stage, record)

        validation: dict[str, Any] = {}
        if config.data.get("folds"):
            validation, reason = cross_validated(splits, config, student, recipe, auxiliary, sketches)
            unscored |= reason
        pipeline = train(to_learn, rules, recipe, cache, auxiliary, report)
        metrics, texts = Evaluator(pipeline, recipe.given_tags).metrics(splits)
        warn_if_poor(metrics.get("dev_text", {}), metrics.get("dev", {}))
        advise(config, splits.by_corpus()[""], metrics)
        metrics |= {"history": history, **validation, "unscored": unscored, "backend": pipeline.backend}
        metrics["training_words"] = word_count([*splits.train, *taught])
        metrics |= {"seconds": time.perf_counter() - start, "cache": config.cache, "threads": config.threads}
        pipeline.card = card_for(config, pipeline, splits.train, taught, metrics, parents)
        pipeline.card["sketches"] = learned.record([splits.train, taught, sources.related], sketches)
        files = {predicted[split]: text for split, text in texts.items()}
        outputs.save(output, settings, pipeline, rules, metrics, files)
        tracker.results(metrics)
    log.info("the model is in %s", output / "model")
    return metrics


def _parents(config: configs.Config, sources: Sources, student: Student) -> dict[str, dict[str, Any]]:
    """The cards of the models that this one comes from, by their names."""
    parents = {short_name(sources.init.name): sources.init.pipeline.card} if sources.init else {}
    parents |= student.teachers_cards
    return parents


def _settings(config: configs.Config) -> outputs.Settings:
    """Those that decide the model. A job with no student, reranker, stack or init has none of their keys."""
    settings = {key: value for key, value in asdict(config).items() if key not in _INCIDENTAL}
    settings["student"]["unlabelled"] = settings["data"].pop("unlabelled", None)
    if not settings["student"]["unlabelled"]:
        del settings["teacher"], settings["student"]
    settings["data"].pop("folds", None)
    return {key: value for key, value in settings.items() if value or key not in ("rerank", "stack", "init")}


@contextmanager
def _messages(prefix: str) -> Iterator[None]:
    """Send the package's log to standard error, in whichever process a launcher has put the job."""
    logger, handler = logging.getLogger("tagstruct"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter(prefix.replace("%", "%%") + "%(message)s"))
    logger.addHandler(handler)
    before = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]
