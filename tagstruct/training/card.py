"""What a job records in its model, for `tagstruct info`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import tagstruct
from tagstruct.models.sources import short_name
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.training.config import Config
from tagstruct.treebank.sentence import Sentence, word_count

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
    aids = {"after": config.names("related"), "going on from": [config.init] if config.init else []}
    data += "".join(f"; {how} {', '.join(map(short_name, names))}" for how, names in aids.items() if names)
    data += "; with a word list" * bool(pipeline.spec.lexicon.listed)
    measures = *_FROM_RAW_TEXT, *metrics["measures"]
    scores = {
        split: {measure: round(own[measure], 2) for measure in measures if measure in own}
        for split in ("dev", "dev_text", "test")
        if (own := metrics.get(split))
    }
    facts = {"version": tagstruct.__version__, "layers": [layer.name for layer in pipeline.layers]}
    return asdict(config.card) | facts | {"data": data, "scores": scores}


def _size(sentences: Sequence[Sentence]) -> str:
    return f"{len(sentences):,} sentences ({word_count(sentences):,} words)"
