"""What the two encoders share: the columns that they are given, and the checks on their settings."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from tagstruct.errors import UserError
from tagstruct.features.hashing import hash_texts
from tagstruct.features.lexicon import INPUTS, Lexicon
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.given import GIVEN_TAGS
from tagstruct.treebank.sentence import UNKNOWN

_GIVEN = "fine", "feature1", "feature2", "feature3"


def given_attributes(lexicon: Lexicon) -> list[str]:
    """Those that come from the input's other columns, and not from a word's letters."""
    return [*(_GIVEN if lexicon.given else ()), *INPUTS[: len(lexicon.inputs)]]


def tag_hashes(lexicon: Lexicon, batch: Batch) -> Tensor:
    """The hash of each token's tag, if the model reads tags and they are given. Otherwise 0."""
    zeros = torch.zeros_like(batch.tokens.columns["word"])
    if not (lexicon.given and GIVEN_TAGS in batch.annotations):
        return zeros
    tags = (
        UNKNOWN if tag is None else tag for cells in batch.annotations[GIVEN_TAGS] for tag in ("", *cells)
    )
    return hash_texts(tags).to(zeros.device)


def check(options: Mapping[str, Any]) -> None:
    def is_share(value: Any) -> bool:
        return type(value) in (int, float) and 0 <= value <= 1

    def is_weight(value: Any) -> bool:
        return type(value) in (int, float) and 0 <= value <= 1000

    rules: dict[str, tuple[Callable[[Any], Any], str]] = {
        "name": (bool, "the name or the folder of an encoder"),
        "depths": (
            lambda v: isinstance(v, list) and v and all(map(is_share, v)),
            "a list of numbers from 0 to 1",
        ),
        "finetune": (lambda v: isinstance(v, bool), "true or false"),
        "finetune_lr": (is_share, "from 0 to 1"),
        "recasing": (is_share, "from 0 to 1"),
        "dropout": (is_share, "from 0 to 1"),
        "size": (lambda v: type(v) is int and 0 < v <= 8192 and v % 2 == 0, "an even number up to 8192"),
        "recurrent_layers": (lambda v: type(v) is int and 0 <= v <= 16, "from 0 to 16"),
        "features": (lambda v: type(v) is int and 0 < v <= 10**7, "from 1 to 10,000,000"),
        "imitation": (is_weight, "from 0 to 1000"),
        "hiding": (is_weight, "from 0 to 1000"),
    }
    for key, (holds, rule) in rules.items():
        if key in options and not holds(options[key]):
            raise UserError(f"encoder.{key} must be {rule}, not {options[key]}")
