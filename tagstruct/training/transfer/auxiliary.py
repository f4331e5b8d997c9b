"""What a job learns from besides the user's treebank: a source model, related treebanks and a word list."""

import logging
import os
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.models import storage
from tagstruct.training.cache import Cache
from tagstruct.training.config.recipe import Recipe
from tagstruct.training.config.schema import Config
from tagstruct.training.loop import Record
from tagstruct.training.overlap import unseen
from tagstruct.training.sampling import reads_lists
from tagstruct.training.trainer import AuxiliaryData, train
from tagstruct.training.transfer.warm_start import SourceModel
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.corpora.english import wordnet
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.word_lists import Row, read_word_list

log = logging.getLogger(__name__)


class Sources:
    """It reads them all at once, so that a mistake is refused before any slow work."""

    def __init__(self, config: Config, recipe: Recipe, cache: Cache) -> None:
        self.recipe, self.cache, data = recipe, cache, config.data
        self.rows = _word_lists(config.names("lexicon"), data.get("encoding", "utf-8"))
        if self.rows and not any(reads_lists(spec.type) for spec in recipe.components.values()):
            raise UserError(
                "this model has no tagger or lemmatiser to use a word list; leave out data.lexicon"
            )
        options = {key: value for key, value in data.items() if key in corpora.Options.__annotations__}
        entries = {name: _related(name, options) for name in config.names("related")}
        self.related = [sentence for entry in entries.values() for sentence in entry]
        self.entry_of = {sentence.file: name for name, entry in entries.items() for sentence in entry}
        self.init = _saved_network(config.init, recipe) if config.init else None

    def beside(self, splits: Splits) -> Splits:
        """The user's splits. If they have no tree to learn from, the related sentences stand in."""
        if not self.related:
            return splits
        sentences = [*splits.train, *splits.dev]
        if sentences and (sentences[0].tree is None) != (self.related[0].tree is None):
            raise UserError(
                f"{self.related[0].where}: trees and CoNLL cannot be mixed (compare {sentences[0].where})"
            )
        self.related = list(unseen(self.related, splits, "related"))
        if not self.related:
            raise UserError("data.related has only sentences of your own treebank; name another")
        if not all(sentence._has_only_tags for sentence in splits.train):
            return splits
        log.info("there are no trees of your own to learn from, so this is a draft, with the related labels")
        related, self.related, dev = self.related, [], splits.dev
        if all(sentence._has_only_tags for sentence in dev):
            by_entry = [list(entry) for _, entry in groupby(related, lambda s: self.entry_of[s.file])]
            related, held_out = corpora.hold_out(by_entry, "data.related", "development")
            return Splits([*splits.train, *dev, *related], held_out, splits.test)
        return replace(splits, train=[*splits.train, *related])

    def auxiliary(self, rules: HeadRules | None) -> AuxiliaryData:
        """A model of the related treebanks is trained now. No sentence of the user's bears on it."""
        if not self.related:
            return AuxiliaryData(self.init, self.rows)
        splits = Splits(self.related, [], None)
        log.info("learning the related treebank(s) first")
        pipeline = train(splits, rules, self.recipe, self.cache, AuxiliaryData(self.init), _log_loss)
        return AuxiliaryData(
            SourceModel(pipeline, "the related treebank(s)", storage.identity(pipeline)), self.rows
        )


def _word_lists(names: list[str], encoding: str) -> list[Row]:
    """A file of the user's wins over the name `wordnet`."""
    files = [name for name in names if name != "wordnet" or os.path.exists(name)]
    return [*read_word_list(files, encoding), *(wordnet() if files != names else ())]


def _related(name: str, options: dict[str, Any]) -> list[Sentence]:
    """Without what is of its own language alone: its raw text, its lemmas and any second column of tags."""
    if corpora.is_ud_name(name):
        sentences = read_treebank(corpora.ud_training_files(name))
    else:
        sentences = read_treebank(name, **options)
    strip = partial(replace, conll_lines=None, lemmas=None)
    return [strip(s, fine_tags=s.fine_tags if s.fine_tags == s.tags else None) for s in sentences]


def _saved_network(name: str, recipe: Recipe) -> SourceModel | None:
    specs = recipe.components.values()
    classes: list[Any] = [make.func for spec in specs for make in spec if make]
    pipeline = storage.load(name, classes=classes)
    if not pipeline.has_networks:
        log.warning(
            "init: %s is a linear model, and those train afresh, in minutes; "
            "to learn from its treebank, name that as data.related",
            name,
        )
        return None
    encoders = [spec.type for spec in pipeline.spec.components.values() if "vectors" in spec.type.gives]
    if encoders != [spec.type for spec in specs if "vectors" in spec.type.gives]:
        raise UserError(
            f"init={name} has another encoder than this job; give init on the command line, and no encoder"
        )
    return SourceModel(pipeline, name, storage.identity(name), extends=True)


def _log_loss(stage: str, record: Record) -> None:
    log.info("related %s, pass %d: loss %.4g", stage, record["pass"], record.get("loss", 0.0))
