"""A treebank and a recipe in, a trained pipeline and its scores out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import nn

from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.grammar import HeadRules
from tagstruct.models.pieces import WHOLE_WORDS
from tagstruct.pipeline import Batch, Component, Request
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import ANALYSES, PROJECTIVE
from tagstruct.pipeline.formalisms import Formalism, NoTrees
from tagstruct.pipeline.inventory import FIRST_TAG, Inventory
from tagstruct.pipeline.pipeline import ModelSpec, Pipeline
from tagstruct.pipeline.protocols import Encodes, Finishes
from tagstruct.pipeline.scorer import Scorer
from tagstruct.training.cache import Cache, Entry, State, code_version, fingerprint
from tagstruct.training.choosing import components_for
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.jackknife import extended, jackknife
from tagstruct.training.joint import JointModel
from tagstruct.training.loop import Record, TrainingLoop
from tagstruct.training.recipe import Group, Recipe
from tagstruct.treebank import Sentence, Splits, Tokenisation, format_tree
from tagstruct.treebank.conll import coarse_tags
from tagstruct.treebank.sentence import MAX_WORDS, NO_HEAD, OTHER_COLUMNS, UNKNOWN
from tagstruct.treebank.surface import has_raw_text, surface_of

log = logging.getLogger(__name__)

_VECTORS_APART = 1_000  # The vectors of a few sentences tell one teacher from another.

Report = Callable[[str, Record], None]
"""Told the group's name and the record of every pass, those read from the cache too."""


def train(
    splits: Splits,
    taught: Sequence[Sentence],
    rules: HeadRules | None,
    recipe: Recipe,
    cache: Cache,
    report: Report,
) -> tuple[Pipeline, dict[str, Any]]:
    """Train every group of components in turn.

    `taught` have a teacher's analyses. `rules` are None for a dependency treebank.
    """
    limit = MAX_WORDS if recipe.formalism is NoTrees else WHOLE_WORDS
    gold = _short_enough(splits.train, limit)
    sentences = gold + _short_enough(taught, limit)
    visits = [recipe.gold_weight if taught else 1] * len(gold) + [1] * (len(sentences) - len(gold))
    pipeline, corpus = _untrained(recipe, rules, sentences)
    log.info("training on %d sentences, %d words", len(sentences), corpus.tokens.lengths.sum())
    trainer = _Trainer(pipeline, recipe, corpus, visits, splits, cache)
    del corpus
    history = {}
    for group in recipe.groups:
        members = {name: member for name, member in group.members.items() if name in pipeline.components}
        if members and (
            records := trainer.train(replace(group, members=members), partial(report, group.name))
        ):
            history[group.name] = records
    del trainer
    for module in nn.ModuleList(pipeline.components.values()).modules():
        if isinstance(module, Finishes):
            module.finish()
    return pipeline, {**Evaluator(pipeline, recipe.given_tags).metrics(splits), "history": history}


class _Trainer:
    """Holds the corpus as the groups so far have annotated it, and the cache's key for all that they did."""

    def __init__(
        self,
        pipeline: Pipeline,
        recipe: Recipe,
        corpus: Batch,
        visits: Sequence[int],
        splits: Splits,
        cache: Cache,
    ) -> None:
        self.pipeline, self.recipe, self.corpus, self.cache = pipeline, recipe, corpus, cache
        self.dev, self.test = splits.dev, splits.test or []
        self.visits, self.words = visits, int(corpus.tokens.lengths.sum())
        self.kept: dict[str, State] = {}
        self.sources = {name: self._start(component) for name, component in pipeline.components.items()}
        data = annotation(corpus.sentences), corpus.tokens.columns, corpus.gold, pipeline.inventory.to_dict()
        formalism = pipeline.spec.formalism.to_dict()
        self.key = fingerprint(code_version(), data, repr(visits), formalism, recipe.device, pipeline.backend)

    def _start(self, component: Component) -> object:
        """What one copy of a component has made is kept for those of the folds, even with no cache."""

        def keep(key: str, make: Callable[[], State]) -> State:
            if key not in self.kept:
                self.kept[key] = self.cache.mapped(key, make)
            return self.kept[key]

        corpora = self.corpus.sentences, self.dev, self.test
        return component.start(corpora, keep) if isinstance(component, Encodes) else None

    def train(self, group: Group, report: Callable[[Record], None]) -> list[Record]:
        """Train a group, or find it in the cache."""
        spec, schedule = self.pipeline.spec, group.schedule(self.words)
        model = JointModel(
            [self.pipeline.components[name] for name in group.members], list(group.members.values())
        )
        request = Request(
            group.pruning, keep_tags=self._gives_the_last_tags(group) and self.recipe.given_tags
        )
        if request.keep_tags and len(group.members) == 1:  # No later component will see its guesses.
            schedule = schedule._replace(folds=0)
        loop = TrainingLoop(schedule, self.corpus, self.visits, request, f"{self.recipe.seed} {group.name}")

        settings = [
            [(spec.components[name], self.sources[name]) for name in group.members],
            group.members,
            schedule,
            loop.seed,
            request,
        ]
        if self._keeps_best_pass(model):
            settings += [spec.prunings["accurate"], spec.lexicon.to_dict(), annotation(self.dev)]
        self.key = fingerprint(self.key, settings)
        state, found = self.cache.fetch(self.key, partial(self._fit, group, model, loop, report))
        if found:
            log.info("%s: found in the cache", group.name)
            for component in model.components:  # What it counts need not be in its `state_dict`.
                component.prepare(self.corpus, list(range(len(self.corpus.sentences))))
            model.load_state_dict(state["weights"])
            for record in state["records"]:
                report(record)
        if state["additions"]:
            self.corpus = extended(self.corpus, state["additions"])
        return state["records"]

    def _fit(
        self,
        group: Group,
        model: JointModel,
        loop: TrainingLoop,
        report: Callable[[Record], None],
        entry: Entry,
    ) -> State:
        loop, last = replace(loop, checkpoint=entry), list(group.members)[-1]
        evaluator = Evaluator(self.pipeline.through(last), self.recipe.given_tags)

        def fit() -> list[Record]:
            if not self._keeps_best_pass(model):
                return loop.fit(model, report=report)
            records = loop.fit(model, report=report, evaluate=partial(evaluator.headline, self.dev))
            evaluator.calibrate(self.dev)
            return records

        def new_model() -> JointModel:
            torch.manual_seed(self.recipe.seed)
            components = [self.pipeline.make(name) for name in group.members]
            for component in components:
                self._start(component)
            return JointModel(components, model.members)

        if last == list(self.pipeline.components)[-1]:
            records, additions = fit(), None
        else:
            scorers = [module for module in model.modules() if isinstance(module, Scorer)]
            is_linear = bool(scorers) and all(scorer.has_templates for scorer in scorers)
            # It helps a table's columns. Pruners and the taggers of phrase parsers gain nothing by it.
            is_column = bool(model.components[-1].layers) and not self.pipeline.spec.formalism.has_phrases
            averages = is_linear and is_column and not self._keeps_best_pass(model)
            records, additions = jackknife(loop, fit, model, new_model, loop.request, is_linear, averages)
        return {"records": records, "weights": model.state_dict(), "additions": additions}

    def _keeps_best_pass(self, model: JointModel) -> bool:
        """A parser keeps the pass that was best on dev, and so does the last predictor if there is none."""
        return ANALYSES in model.components[-1].gives or model.components[-1] is self.pipeline.last[1]

    def _gives_the_last_tags(self, group: Group) -> bool:
        """Given tags replace only the last guesses, so that a retagger still learns from the tagger's."""
        taggers = [name for name, component in self.pipeline.components.items() if "tags" in component.gives]
        return bool(taggers) and taggers[-1] in group.members


def annotation(sentences: Sequence[Sentence]) -> str:
    """A digest of all that sentences say."""
    columns = "words", "tags", *OTHER_COLUMNS, "heads", "relations", "functions", "columns"
    trees = [format_tree(sentence.tree) for sentence in sentences if sentence.tree]
    texts = [(surface_of(sentence), sentence.document) for sentence in sentences if has_raw_text(sentence)]
    values = [getattr(sentence, name) for sentence in sentences for name in columns]
    vectors = [sentence._vectors for sentence in sentences[::_VECTORS_APART]]
    tables = [sentence.conll_lines for sentence in sentences]
    return fingerprint(repr(values), repr(trees), repr(texts), repr(tables), vectors)


def _short_enough(train: Sequence[Sentence], limit: int) -> list[Sentence]:
    if too_long := [sentence for sentence in train if len(sentence.words) > limit]:
        message = f"{len(too_long)} training sentence(s) of over {limit} words, first at {too_long[0].where}"
        if len(too_long) == len(train):
            raise UserError(f"there is nothing to train on but {message}")
        log.warning("left out %s", message)
    return [sentence for sentence in train if len(sentence.words) <= limit]


def _untrained(
    recipe: Recipe, rules: HeadRules | None, sentences: Sequence[Sentence]
) -> tuple[Pipeline, Batch]:
    """The pipeline that suits the treebank, and the treebank as one batch."""
    can_cross = not any(PROJECTIVE in component.type.gives for component in recipe.components.values())
    formalism = recipe.formalism.for_treebank(sentences, rules, recipe.asked, can_cross)
    analyses = [formalism.analysis(sentence) for sentence in sentences]
    inventory = Inventory.collect(analyses, recipe.tag_classes)
    if recipe.formalism is not NoTrees:
        _check_partial(sentences, analyses, inventory)
        _log_choices(formalism, sentences, analyses)
    tags = [analysis.derivation.tags for analysis in analyses]
    lexicon = Lexicon.collect(sentences, tags, recipe.given_tags, **recipe.lexicon)
    has_one_column = all(s.tree or s.tags == s.fine_tags for s in sentences)
    repeats_tags = has_one_column and bool(coarse_tags(sentences[0]))
    spec = ModelSpec(
        formalism,
        inventory,
        lexicon,
        components_for(recipe, sentences, lexicon),
        recipe.prunings,
        "fine_tags" if has_one_column and not repeats_tags else "tags",
        Tokenisation.of(sentences),
        repeats_tags,
        tuple(sentences[0].columns or ()),
    )
    torch.manual_seed(recipe.seed)
    pipeline = Pipeline(spec).place(torch.device(recipe.device), recipe.backend)
    corpus = pipeline.batch(sentences, recipe.given_tags)
    return pipeline, replace(corpus, gold=pipeline.inventory.number(analyses))


def _check_partial(sentences: Sequence[Sentence], analyses: Sequence[Analysis], inventory: Inventory) -> None:
    pairs = zip(sentences, analyses, strict=True)
    unfinished = [sentence for sentence, analysis in pairs if NO_HEAD in analysis.derivation.heads]
    if not unfinished:
        return
    log.info("%d sentence(s) are only partly annotated, first at %s", len(unfinished), unfinished[0].where)
    if set(inventory.tags[FIRST_TAG:]) != {UNKNOWN}:
        for sentence in unfinished:
            if UNKNOWN in (sentence.tags or (UNKNOWN,)):
                raise UserError(
                    f"{sentence.where}: training needs every word's tag; parse --keep-tags fills them in"
                )
    if not inventory.has_trees():
        raise UserError("no sentence has its root marked, with its relation; annotate at least one in full")


def _log_choices(formalism: Formalism, sentences: Sequence[Sentence], analyses: Sequence[Analysis]) -> None:
    log.info(
        "%s: %s, %s, %s",
        formalism.name,
        "labelled" if formalism.labelled else "unlabelled",
        "projective" if formalism.projective else "non-projective",
        "one root" if formalism.single_root else "several roots",
    )
    pairs = zip(sentences, analyses, strict=True)
    if changed := sum(
        sentence.heads not in (None, analysis.derivation.heads) and not sentence.is_partial
        for sentence, analysis in pairs
    ):
        how = ", with marks on lifted arcs" if formalism.lifts else ""
        log.info("%d gold tree(s) are beyond the chart; it learns the nearest that are not%s", changed, how)
