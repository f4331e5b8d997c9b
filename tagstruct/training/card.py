"""What a job records in its model, for `tagstruct info`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import tagstruct
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training.config import Config
from tagstruct.treebank import Sentence

_FROM_RAW_TEXT = "words_f1", "sentences_f1"
_FILES_NAMED = 3


def card_for(
    config: Config,
    pipeline: Pipeline,
    gold: Sequence[Sentence],
    taught: Sequence[Sentence],
    metrics: dict[str, Any],
) -> dict[str, Any]:
    """A model may be passed on, so this has the names of files, and not the folders that they are in."""
    corpus = config.data.get("treebank") or config.data["_target_"].rpartition(".")[2]
    files = list(dict.fromkeys(PurePath(sentence.file).name for sentence in gold))
    data = f"{_size(gold)} of {', '.join(files) if 0 < len(files) <= _FILES_NAMED else corpus}"
    if taught:
        data += f"; and {_size(taught)} that a teacher model labelled"
    related = config.data.get("related") or []
    aids = {
        "after": related if isinstance(related, list) else [related],
        "going on from": [config.init] if config.init else [],
    }
    data += "".join(f"; {how} {', '.join(map(_name, names))}" for how, names in aids.items() if names)
    data += "; with a word list" * bool(pipeline.spec.lexicon.listed)
    measures = *_FROM_RAW_TEXT, *metrics["measures"]
    scores = {
        split: {measure: round(own[measure], 2) for measure in measures if measure in own}
        for split in ("dev", "dev_text", "test")
        if (own := metrics.get(split))
    }
    layers = [layer.name for layer in pipeline.layers]
    return asdict(config.card) | {
        "version": tagstruct.__version__,
        "layers": layers,
        "data": data,
        "scores": scores,
    }


def _name(source: object) -> str:
    """A run's model goes by the run's name."""
    path = PurePath(str(source))
    return (
        str(source)
        if str(source).startswith("hf://")
        else (path.parent if path.name == "model" else path).name
    )


def _size(sentences: Sequence[Sentence]) -> str:
    return f"{len(sentences):,} sentences ({sum(len(sentence.words) for sentence in sentences):,} words)"
