"""From a student's config to the sentences that it is taught: their text, and a teacher for it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tagstruct.grammar import HeadRules
from tagstruct.models import storage
from tagstruct.models.sources import short_name
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.text.tokeniser import Tokeniser
from tagstruct.training.cache import Cache
from tagstruct.training.config import overrides
from tagstruct.training.config.planning import plan
from tagstruct.training.config.schema import Config, checked, composed, target
from tagstruct.training.corpora import kind_of
from tagstruct.training.overlap import unseen
from tagstruct.training.run.card import TEACHER
from tagstruct.training.trainer import train
from tagstruct.training.transfer.auxiliary import Sources
from tagstruct.training.transfer.distillation import Teacher, check_alike, labelled
from tagstruct.training.transfer.variants import with_variants
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.files import expand
from tagstruct.treebank.reading import read_text, read_treebank
from tagstruct.treebank.sentence import TAUGHT, word_count

log = logging.getLogger(__name__)

_SHARED = "seed", "cache", "threads", "device", "backend", "overwrite"


class Distilled(NamedTuple):
    """The treebank, with any vectors to imitate, and more sentences with a teacher's analyses."""

    splits: Splits
    sentences: list[Sentence]


class Student:
    """Without `data.unlabelled` it is taught nothing. A mistake is refused at once, before any slow work."""

    def __init__(self, config: Config, splits: Splits) -> None:
        self.config, self.splits, self.cache = config, splits, Cache.named(config.cache)
        self.reading = {key: config.data[key] for key in ("encoding", "skip_bad") if key in config.data}
        source = config.data.get("unlabelled") or []
        self.named = list(target("data.unlabelled", source)()) if isinstance(source, dict) else []
        self.files = expand(config.names("unlabelled")) if source and not self.named else []
        self.has_text = bool(source)
        self.teachers_cards: dict[str, dict[str, Any]] = {}
        self.parsed: list[Sentence] = []
        if source and config.student.parsed:
            parsed = unseen(self.named or read_treebank(self.files, **self.reading), splits)
            self.parsed = [
                replace(s, conll_lines=None, _has_guessed_lemmas=True, _corpus=TAUGHT) for s in parsed
            ]
            check_alike(self.parsed, splits.train, "data.unlabelled")
        elif source and not config.teacher:
            self.teachers_config = _teachers_config(config, has_trees=not splits.train[0].heads)

    def taught(self, output: Path, train_teacher: Callable[[Config], object]) -> Distilled:
        """By the config's teacher, or else by one that is trained in `output`."""
        if not self.has_text or self.config.student.parsed:
            return Distilled(self.splits, self.parsed)
        if not self.config.teacher:
            log.info("training a teacher in %s", output)
            train_teacher(replace(self.teachers_config, output=str(output)))
        teachers = []
        for model in self.config.teachers() or [str(output / "model")]:
            pipeline = storage.load(model).place(torch.device(self.config.device), self.config.backend)
            teachers.append((pipeline, f"the teacher {model}", storage.identity(model)))
            if self.config.teacher:
                self.teachers_cards[short_name(model)] = pipeline.card
            else:  # Its first sketch is of our own treebank, which is checked exactly.
                self.teachers_cards[TEACHER] = pipeline.card | {"sketches": pipeline.card["sketches"][1:]}
        return self._taught_by(teachers, self.splits)

    def taught_in_fold(self, fold: Splits, rules: HeadRules | None) -> Distilled:
        """By a teacher of the fold's own, since any other has learned from the held-out sentences."""
        if not self.has_text:
            return Distilled(fold, [])
        log.info("training a teacher for this fold")
        recipe, without_test = plan(self.teachers_config), replace(fold, test=None)
        sources = Sources(self.teachers_config, recipe, self.cache)
        pipeline = train(sources.beside(without_test), rules, recipe, self.cache, sources.auxiliary(rules))
        return self._taught_by([(pipeline, "the teacher", storage.identity(pipeline))], fold)

    def _taught_by(self, models: Sequence[tuple[Pipeline, str, bytes]], splits: Splits) -> Distilled:
        """Each layer comes from the first teacher that has it, and so do the vectors."""
        teachers: list[Teacher] = []
        wants_vectors = bool(self.config.encoder.get("imitation"))
        for model in models:
            teachers.append(teacher := Teacher(*model, self.cache, wants_vectors))
            teacher.suit(splits.train)
            wants_vectors &= not teacher.with_vectors
        text = self._text(teachers[0].parser.tokenisation)
        log.info("the teacher has %d sentences to parse, %d words", len(text), word_count(text))
        count, gold = len(text), splits.train
        for teacher in teachers:
            text = [labelled(s, layers) for s, layers in teacher.analyse(text) if layers]
            if teacher.with_vectors:
                gold = _completed(gold, teacher)
        if count > len(text):
            log.info("left out %d unlabelled sentence(s) that got only a fallback parse", count - len(text))
        text = with_variants(text, self.config.student.variants)
        gold, text = ([_in_the_treebanks_terms(s, splits.train[0]) for s in part] for part in (gold, text))
        return Distilled(replace(splits, train=gold), text)

    def _text(self, tokenisation: Tokeniser) -> list[Sentence]:
        if self.named:
            text = _sentences(self.named, tokenisation)
        else:
            format = self.config.student.format
            text = read(self.files, format, keep_heads=False, tokenisation=tokenisation, **self.reading)
        return [Sentence(s.words, where=s.where, _corpus=TAUGHT) for s in unseen(text, self.splits)]


def _completed(gold: Sequence[Sentence], teacher: Teacher) -> list[Sentence]:
    """With the teacher's vectors. Where corpora have different trees, each gets the other's from it too."""
    found, completed = teacher.analyse([s for s in gold if not s._is_only_text]), []
    has_both = kind_of(gold[0]) == "table" and any(sentence.tree for sentence in gold)
    for sentence in gold:
        sentence, layers = (sentence, None) if sentence._is_only_text else next(found)
        completed.append(labelled(sentence, layers | {"columns": {}}) if layers and has_both else sentence)
    return completed


def _in_the_treebanks_terms(sentence: Sentence, of_treebank: Sentence) -> Sentence:
    is_aside = kind_of(sentence) != kind_of(of_treebank)
    return sentence if is_aside == sentence._is_aside else replace(sentence, _is_aside=is_aside)


def _sentences(items: Iterable[Sentence | str], tokenisation: Tokeniser) -> Iterator[Sentence]:
    """A source of unlabelled text may give sentences, and strings of running text."""
    for is_text, run in groupby(items, lambda item: isinstance(item, str)):
        of_kind: list[Any] = list(run)
        yield from read_text(of_kind, tokenisation) if is_text else of_kind


def _teachers_config(student: Config, has_trees: bool) -> Config:
    """It learns from the student's treebank, with the same head rules."""
    given, _ = overrides.for_hydra(student.student.teacher_settings)
    of_one_layer = "tag" if has_trees else "mst2"
    teacher = composed([f"model={student.model.name if student.more() else of_one_layer}", *given])
    teacher.output, teacher.pretrained = student.output, student.pretrained
    shared = {key: getattr(student, key) for key in _SHARED}
    data = student.data | dict.fromkeys(("unlabelled", "folds"))
    return replace(checked(teacher), data=data, grammar=student.grammar, **shared)
