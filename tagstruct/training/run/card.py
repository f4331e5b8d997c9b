"""What a job records in its model, for `tagstruct info`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import tagstruct
from tagstruct.models.sources import short_name
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training.config.schema import Config
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.sentence import Sentence, word_count

_FROM_RAW_TEXT = "words_f1", "sentences_f1"
_FILES_NAMED = 3
_CREDITS = "licence", "data", "notes"
TEACHER = "its teacher"
"""What a teacher that the job has trained is called."""


def card_for(
    config: Config,
    pipeline: Pipeline,
    gold: Sequence[Sentence],
    taught: Sequence[Sentence],
    metrics: dict[str, Any],
    parents: Mapping[str, Mapping[str, Any]],
) -> dict[str, Any]:
    """A model may be passed on, so this has the names of files, and not the folders that they are in.

    `parents` are the cards of the models that it comes from, whose credits it keeps.
    """
    corpus = config.data.get("treebank") or config.data["_target_"].rpartition(".")[2]
    by_corpus = {name: splits.train for name, splits in Splits(list(gold), [], None).by_corpus().items()}
    data = "; ".join(_described(sentences, name or corpus) for name, sentences in by_corpus.items())
    if taught:
        data += f"; and {_size(taught)} that a teacher model labelled"
    auxiliary = {"after": config.names("related"), "going on from": [config.init] if config.init else []}
    data += "".join(
        f"; {how} {', '.join(map(short_name, names))}" for how, names in auxiliary.items() if names
    )
    data += "; with a word list" * bool(config.names("lexicon"))
    measures = *_FROM_RAW_TEXT, *metrics["measures"]
    scores = {
        f"{name} {split}".lstrip(): {key: round(of_split[key], 2) for key in measures if key in of_split}
        for name, by_split in {"": metrics, **metrics.get("more", {})}.items()
        for split in ("dev", "dev_text", "test")
        if (of_split := by_split.get(split))
    }
    facts: dict[str, Any] = {
        "version": tagstruct.__version__,
        "layers": [layer.name for layer in pipeline.layers],
    }
    facts |= {"data": data, "scores": scores, "unscored": metrics["unscored"], "sources": _credits(parents)}
    source = parents[short_name(config.init)] if config.init else {}
    return asdict(config.card) | {"licence": config.card.licence or source.get("licence")} | facts


def _credits(parents: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Of each parent, and of all that it came from in turn."""
    credits = []
    for name, card in parents.items():
        if name != TEACHER:
            credits.append({"name": name, **{key: card.get(key) for key in _CREDITS}})
        credits += card.get("sources", ())
    return list({repr(credit): credit for credit in credits}.values())


def _described(sentences: Sequence[Sentence], corpus: str) -> str:
    files = list(dict.fromkeys(PurePath(sentence.file).name for sentence in sentences))
    return f"{_size(sentences)} of {', '.join(files) if 0 < len(files) <= _FILES_NAMED else corpus}"


def _size(sentences: Sequence[Sentence]) -> str:
    return f"{len(sentences):,} sentences ({word_count(sentences):,} words)"
