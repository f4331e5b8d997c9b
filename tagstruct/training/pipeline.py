"""A treebank and a recipe in, a trained cascade and its scores out."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from tagstruct.features.lexicon import Lexicon
from tagstruct.grammar import HeadRules
from tagstruct.models.batch import Candidates
from tagstruct.models.cascade import STAGES, Blueprint, Cascade
from tagstruct.models.inventory import Analysis, Inventory
from tagstruct.models.stage import Pruning, Scorer
from tagstruct.training.cache import Cache, Entry, State, code_version, fingerprint
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.loop import Course, Record, Schedule
from tagstruct.training.supervision import Choices, Supervision
from tagstruct.treebank import Sentence, Splits, Tokenisation, format_tree

log = logging.getLogger(__name__)

Report = Callable[[str, Record], None]
"""Told the stage and the record of every pass, those read from the cache too."""

_SLOTS_A_WORD = 128  # A small treebank gets a small table of weights, whatever `bits` allows.
_FEWEST_BITS = 16


@dataclass(frozen=True)
class Recipe:
    """All that decides the trained weights, but the data.

    Attributes:
        features: The contents of a file in `conf/features`.
        prunings: The parser's settings.
        floor: How widely earlier stages keep their marginals, so that they serve any narrower setting.
        training: The beam in which the last stage learns.
        scorer: Stands in for the last stage's linear scorer.
    """

    choices: Choices
    features: Mapping[str, Any]
    tagger: Schedule
    pruner: Schedule
    full: Schedule
    prunings: Mapping[str, Pruning]
    floor: Pruning
    training: Pruning
    given_tags: bool = False
    scorer: Scorer | None = None
    seed: int = 0
    device: str = "cpu"
    backend: str | None = None


def train(
    splits: Splits, rules: HeadRules | None, recipe: Recipe, cache: Cache, report: Report
) -> tuple[Cascade, dict[str, Any]]:
    """Train every stage in turn. `rules` are None for a dependency treebank."""
    supervision = Supervision.choose(recipe.choices, rules, splits.train)
    sentences, analyses = supervision.examples(splits.train)
    blueprint = _blueprint(recipe, supervision, sentences, analyses)
    torch.manual_seed(recipe.seed)
    cascade = Cascade(blueprint, recipe.scorer).place(torch.device(recipe.device), recipe.backend)
    corpus = replace(cascade.encode(sentences, recipe.given_tags), gold=cascade.inventory.number(analyses))
    del analyses
    evaluator = Evaluator(cascade, supervision, recipe.given_tags)
    log.info("training on %d sentences, %d words", len(sentences), corpus.tokens.lengths.sum())

    data = corpus.tokens.lengths, corpus.tokens.columns, corpus.gold, cascade.inventory.to_dict()
    key = fingerprint(code_version(), data, blueprint.structure, recipe.device, cascade.backend)
    history = {}
    for name, stage in cascade.stages.items():
        final, tagger = stage is cascade.final, stage is not cascade.final and stage.decides == "tags"
        schedule = recipe.full if final else recipe.tagger if tagger else recipe.pruner
        pruning = recipe.training if final else recipe.floor
        if name == "retagger" and recipe.given_tags:  # No later stage will see its tags.
            schedule = replace(schedule, folds=0)
        course = Course(schedule, corpus, pruning, f"{recipe.seed} {name}")
        # A stage's key covers its own settings and, through the last key, all that came before.
        settings = [blueprint.features[name], schedule, course.seed, pruning.tags if tagger else pruning]
        if final:
            settings += [
                recipe.scorer,
                evaluator.pruning,
                blueprint.lexicon.to_dict(),
                annotation(splits.dev),
            ]
        key = fingerprint(key, settings, not tagger and recipe.given_tags)

        work = partial(_train_stage, cascade, name, course, partial(report, name), evaluator, splits.dev)
        state, found = cache.fetch(key, work)
        history[name] = state["records"]
        if found:
            log.info("%s: found in the cache", name)
            stage.load_state_dict(state["weights"])
            for record in state["records"]:
                report(name, record)
        if not final:
            corpus = stage.after(corpus, Candidates(*(c.to(cascade.device) for c in state["candidates"])))
        if name == "retagger" and recipe.given_tags:
            corpus = cascade.keep_tags(corpus, sentences)
    del corpus, course, state, work
    return cascade, {**evaluator.metrics(splits), "history": history}


def annotation(sentences: Sequence[Sentence]) -> str:
    """A digest of all that sentences say."""
    columns = "words", "tags", "fine_tags", "lemmas", "morphology", "heads", "relations"
    trees = [format_tree(sentence.tree) for sentence in sentences if sentence.tree]
    return fingerprint(
        repr([getattr(sentence, name) for sentence in sentences for name in columns]), repr(trees)
    )


def _train_stage(
    cascade: Cascade,
    name: str,
    course: Course,
    report: Callable[[Record], None],
    evaluator: Evaluator,
    dev: Sequence[Sentence],
    entry: Entry,
) -> State:
    stage, course = cascade.stages[name], replace(course, checkpoint=entry)
    if stage is cascade.final:
        records = course.fit(stage, report=report, evaluate=partial(evaluator.headline, dev))
        evaluator.calibrate(dev)
        return {"records": records, "weights": stage.state_dict()}
    records, candidates = course.jackknife(stage, partial(cascade.new_stage, name), report)
    return {"records": records, "weights": stage.state_dict(), "candidates": list(candidates)}


def _blueprint(
    recipe: Recipe, supervision: Supervision, sentences: Sequence[Sentence], analyses: Sequence[Analysis]
) -> Blueprint:
    inventory = Inventory.collect(analyses, recipe.features["tag_classes"])
    tags = [analysis.derivation.tags for analysis in analyses]
    lexicon = Lexicon.collect(sentences, tags, recipe.given_tags, **recipe.features["lexicon"])
    enough = max(_FEWEST_BITS, (_SLOTS_A_WORD * sum(map(len, tags))).bit_length())
    stages = {name: recipe.features[name] for name in STAGES[supervision.structure.model]}
    return Blueprint(
        supervision.structure,
        inventory,
        lexicon,
        {name: {**own, "bits": min(own["bits"], enough)} for name, own in stages.items()},
        recipe.prunings,
        supervision.rules.to_dict() if supervision.rules else None,
        "fine_tags" if all(s.tree or s.tags == s.fine_tags for s in sentences) else "tags",
        Tokenisation.of(sentences),
    )
