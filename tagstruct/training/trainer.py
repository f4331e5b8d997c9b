"""A treebank and a recipe in, a trained pipeline and its scores out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import torch
from torch import nn

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.models.long_lines import WHOLE_WORDS
from tagstruct.pipeline import Batch, Component, Request
from tagstruct.pipeline.batch import ANALYSES
from tagstruct.pipeline.formalisms import NoTrees
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.pipeline.protocols import Encodes, Finishes
from tagstruct.training.building import build_pipeline
from tagstruct.training.cache import Cache, Entry, State, code_version, fingerprint
from tagstruct.training.config.recipe import FEW_WORDS, Group, Recipe
from tagstruct.training.evaluation import Evaluator
from tagstruct.training.jackknife import extended, jackknife
from tagstruct.training.joint import JointModel
from tagstruct.training.loop import Record, TrainingLoop
from tagstruct.training.run.advice import is_too_small
from tagstruct.training.sampling import reads_lists, visits_of
from tagstruct.training.transfer.warm_start import SourceModel
from tagstruct.treebank import Sentence, format_tree
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import MAX_WORDS, OTHER_COLUMNS, REHEARSED, TAUGHT, word_count
from tagstruct.treebank.surface import has_raw_text, surface_of
from tagstruct.treebank.word_lists import Row

log = logging.getLogger(__name__)

_VECTORS_APART = 1_000  # The vectors of a few sentences tell one teacher from another.

Report = Callable[[str, Record], None]
"""Told the group's name and the record of every pass, those read from the cache too."""


class AuxiliaryData(NamedTuple):
    """The model for a warm start, the rows of a word list, and sentences with a teacher's analyses."""

    source: SourceModel | None = None
    rows: Sequence[Row] = ()
    taught: Sequence[Sentence] = ()


def train(
    splits: Splits,
    rules: HeadRules | None,
    recipe: Recipe,
    cache: Cache,
    auxiliary: AuxiliaryData = AuxiliaryData(),  # noqa: B008
    report: Report = lambda *_: None,
) -> Pipeline:
    """Train every group of components in turn. `rules` are None for a dependency treebank."""
    limit = MAX_WORDS if recipe.formalism is NoTrees else WHOLE_WORDS
    sentences = _short_enough(splits.train, limit) + _short_enough(auxiliary.taught, limit)
    pipeline, corpus, source = build_pipeline(recipe, rules, sentences, auxiliary.rows, auxiliary.source)
    log.info("training on %d sentences, %d words", len(sentences), word_count(sentences))
    weight = recipe.gold_weight if auxiliary.taught else 1
    visits = [weight if _is_gold(sentence) else 1 for sentence in corpus.sentences]
    trainer = _Trainer(pipeline, recipe, corpus, visits, splits, cache, source)
    del corpus
    for group in recipe.groups:
        if members := {name: member for name, member in group.members.items() if name in pipeline.components}:
            trainer.train(replace(group, members=members), partial(report, group.name))
    del trainer
    for module in nn.ModuleList(pipeline.components.values()).modules():
        if isinstance(module, Finishes):
            module.finish()
    return pipeline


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
        source: SourceModel | None,
    ) -> None:
        self.pipeline, self.recipe, self.corpus, self.cache = pipeline, recipe, corpus, cache
        self.dev, self.test = splits.dev, splits.test or []
        self.visits, self.source = visits, source
        self.kept: dict[str, State] = {}
        self.encoders = {name: self._start(component) for name, component in pipeline.components.items()}
        data = annotation(corpus.sentences), corpus.tokens.columns, corpus.gold, pipeline.inventory.to_dict()
        formalism = pipeline.spec.formalism.to_dict()
        inherited = source and (source.identity, source.extends)
        auxiliary = (
            repr(visits),
            repr(pipeline.spec.lexicon.listed),
            repr(pipeline.spec.lexicon.lemmas),
            inherited,
        )
        self.key = fingerprint(code_version(), data, auxiliary, formalism, recipe.device, pipeline.backend)

    def _start(self, component: Component) -> object:
        """What one copy of a component has made is kept for those of the folds, even with no cache."""

        def keep(key: str, make: Callable[[], State]) -> State:
            if key not in self.kept:
                self.kept[key] = self.cache.mapped(key, make)
            return self.kept[key]

        splits = self.corpus.sentences, self.dev, self.test
        corpora = ([s for s in split if not (s._is_entry or s._is_only_text)] for split in splits)
        return component.start(corpora, keep) if isinstance(component, Encodes) else None

    def train(self, group: Group, report: Callable[[Record], None]) -> None:
        """Train a group, or find it in the cache."""
        self._drop_spent_entries(next(iter(group.members)))
        spec, sentences = self.pipeline.spec, self.corpus.sentences
        components = [self.pipeline.components[name] for name in group.members]
        specs = [spec.components[name] for name in group.members]
        model = JointModel(components, specs, list(group.members.values()))
        visits = visits_of(specs, sentences, self.visits, model.is_linear)
        words = word_count(
            s for s in compress(sentences, visits) if not s._is_entry and s._corpus != REHEARSED
        )
        schedule = group.schedule(words)
        is_brief = bool(self.source) and model.is_linear and words < FEW_WORDS  # So it has no checkpoints.
        if is_brief and not self._keeps_best_pass(model):
            schedule = schedule.with_more_steps()
        request = Request(group.pruning, self._gives_the_last_tags(group) and self.recipe.given_tags)
        if request.keep_tags and len(group.members) == 1:  # No later component will see its guesses.
            schedule = schedule._replace(folds=0)
        loop = TrainingLoop(schedule, self.corpus, visits, request, f"{self.recipe.seed} {group.name}")
        if source := self.source:
            loop = replace(loop, start=partial(source.warm_start, list(group.members)))

        members = [(spec.components[name], self.encoders[name]) for name in group.members]
        settings = [members, group.members, schedule, loop.seed, request]
        if self._keeps_best_pass(model):
            settings += [spec.prunings["accurate"], spec.lexicon.to_dict(), annotation(self.dev)]
        self.key = fingerprint(self.key, settings)
        fit = partial(self._fit, group, model, loop, report)
        state, found = self.cache.fetch(self.key, lambda entry: fit(Entry() if is_brief else entry))
        if found:
            log.info("%s: found in the cache", group.name)
            model.prepare(self.corpus, range(len(sentences)))  # What it counts need not be in its state.
            model.load_state_dict(state["weights"])
            for record in state["records"]:
                report(record)
        if state["additions"]:
            self.corpus = extended(self.corpus, state["additions"])

    def _drop_spent_entries(self, name: str) -> None:
        """A word list's entries end the corpus, until no component from this one on reads them."""
        names = list(self.pipeline.components)
        later = [self.pipeline.spec.components[later_name].type for later_name in names[names.index(name) :]]
        if self.corpus.sentences[-1]._is_entry and not any(map(reads_lists, later)):
            count = sum(not sentence._is_entry for sentence in self.corpus.sentences)
            self.corpus, self.visits = self.corpus.select(range(count)), self.visits[:count]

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
            if not (self._keeps_best_pass(model) and any(not s._is_only_text for s in self.dev)):
                return loop.fit(model, report=report)
            evaluate = partial(evaluator.headline, self.dev)
            records = loop.fit(model, report=report, evaluate=evaluate, picks=not is_too_small(self.dev))
            evaluator.calibrate(self.dev)
            return records

        def new_model() -> JointModel:
            torch.manual_seed(self.recipe.seed)
            components = [self.pipeline.make(name) for name in group.members]
            for component in components:
                self._start(component)
            return JointModel(components, model.specs, model.members)

        if last == list(self.pipeline.components)[-1]:
            records, additions = fit(), None
        else:
            # It helps a table's columns. Pruners and the taggers of phrase parsers gain nothing by it.
            is_column = bool(model.components[-1].layers) and not self.pipeline.spec.formalism.has_phrases
            averages = model.is_linear and is_column and not self._keeps_best_pass(model)
            records, additions = jackknife(loop, fit, model, new_model, averages)
        return {"records": records, "weights": model.state_dict(), "additions": additions}

    def _keeps_best_pass(self, model: JointModel) -> bool:
        """A parser keeps the pass that was best on dev, and so does the last predictor if there is none."""
        return ANALYSES in model.components[-1].gives or model.components[-1] is self.pipeline.last[1]

    def _gives_the_last_tags(self, group: Group) -> bool:
        """Given tags replace only the last guesses, so that a retagger still learns from the tagger's."""
        taggers = [name for name, component in self.pipeline.components.items() if "tags" in component.gives]
        return bool(taggers) and taggers[-1] in group.members


def _is_gold(sentence: Sentence) -> bool:
    return not (sentence._is_entry or sentence._is_only_text or sentence._corpus in (TAUGHT, REHEARSED))


def annotation(sentences: Sequence[Sentence]) -> str:
    """A digest of all that sentences say."""
    columns = ["words", "tags", *OTHER_COLUMNS, "heads", "relations", "functions", "columns"]
    columns += "_has_guessed_lemmas", "_corpus"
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
