"""A job's sentences: those of its treebank, and after them those of each corpus under `data.more`."""

import inspect
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from tagstruct.errors import UserError
from tagstruct.training.config.schema import Config, target
from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Options, Splits

_NOT_FOR_THE_READER = "unlabelled", "folds", "related", "lexicon", "more"
_FILES = "tagstruct.treebank.corpora.files"
_SHARED = "encoding", "skip_bad"


def read_corpora(config: Config) -> Splits:
    data = config.data
    splits = _read("data", {key: value for key, value in data.items() if key not in _NOT_FOR_THE_READER})
    if config.more() and not splits.train:
        raise UserError("data.more needs a treebank to go with; add data.train=...")
    defaults = {"_target_": _FILES, **{key: data[key] for key in _SHARED if key in data}}
    for name, keys in config.more().items():
        more = _read(f"data.more.{name}", defaults | keys)
        train, dev, test = (
            [_marked(sentence, name, splits.train[0]) for sentence in split or ()]
            for split in (more.train, more.dev, more.test)
        )
        splits = Splits(splits.train + train, splits.dev + dev, [*(splits.test or ()), *test] or None)
    return splits


def _read(key: str, arguments: dict[str, Any]) -> Splits:
    read = target(key, arguments)
    parameters = inspect.signature(read.func).parameters
    if unknown := set(read.keywords) - ({*parameters, *Options.__annotations__} - {"options"}):
        raise UserError(f"the config has no key '{key}.{min(unknown)}'; --cfg job lists the keys")
    if arguments["_target_"] == _FILES and "train" not in arguments:
        raise UserError(f"{key}.train is needed; add {key}.train=...")
    return read()


def _marked(sentence: Sentence, corpus: str, of_treebank: Sentence) -> Sentence:
    """The tags of another kind of corpus are in a scheme of their own, and are not learned."""
    if kind_of(sentence) == kind_of(of_treebank):
        return replace(sentence, _corpus=corpus)
    return replace(sentence, tags=None, fine_tags=None, _corpus=corpus, _is_aside=True)


def kind_of(sentence: Sentence) -> Hashable:
    """A table that has a tree too is a table."""
    return "table" if sentence.heads else "tree" if sentence.tree else tuple(sentence.columns or ())
