"""The attributes that a word has once its fine tag and its features are known."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tagstruct.features.hashing import packed_hashes
from tagstruct.features.parts import table_of
from tagstruct.runtime.memo import Memo
from tagstruct.treebank.sentence import UNKNOWN

_UNIVERSAL = "Case", "Gender", "Number", "Person", "VerbForm"
INFLECTION = "fine", "morphology", "feature1", "feature2", "feature3", *_UNIVERSAL, "agreement"


def values_of(features: str) -> list[str]:
    """`Case=Nom|Number=Sing` has two values, and `_` none."""
    return [value for value in dict.fromkeys(features.split("|")) if value not in ("", UNKNOWN)]


def _in_order(features: str) -> str:
    """Features as CoNLL-U wants them: sorted without regard to case, and likewise the `A,B` of `Name=A,B`.

    Those with no names, as in CoNLL-X, may mean something by their places, and so keep them.
    """
    pairs = [value.partition("=") for value in values_of(features)]
    if not all(equals for _, equals, _ in pairs):
        return features
    values = (f"{name}={','.join(sorted(value.split(','), key=str.lower))}" for name, _, value in pairs)
    return "|".join(sorted(values, key=str.lower)) or UNKNOWN


in_order = Memo[str, str](_in_order).__getitem__


class Inflections:
    """Computes the attributes in `INFLECTION`. `ranked` are the values, the most telling first."""

    def __init__(self, ranked: Sequence[str]) -> None:
        self._ranks = {value: rank for rank, value in enumerate(ranked)}
        self._rows = Memo[tuple[str, str], bytes](self._hashes)

    def columns(
        self, fine_tags: Sequence[Sequence[str]], features: Sequence[Sequence[str]], device: torch.device
    ) -> dict[str, Tensor]:
        """From the two columns of each sentence."""
        rows: list[bytes] = []
        for its_fine_tags, its_features in zip(fine_tags, features, strict=True):
            pairs = zip(("(root)", *its_fine_tags), ("(root)", *its_features), strict=True)
            rows += map(self._rows.__getitem__, pairs)
        return table_of(rows, INFLECTION, device)

    def _hashes(self, fine_tag: str, features: str) -> bytes:
        return packed_hashes(self.texts(fine_tag, features))

    def texts(self, fine_tag: str, features: str) -> tuple[str, ...]:
        values = values_of(in_order(features))
        known = sorted(filter(self._ranks.__contains__, values), key=self._ranks.__getitem__)
        by_name = {value.partition("=")[0]: value for value in values}
        universal = [by_name.get(name, "") for name in _UNIVERSAL]
        agreement = " ".join(by_name.get(name, "") for name in ("Case", "Gender", "Number"))
        return fine_tag, in_order(features), *[*known, "", "", ""][:3], *universal, agreement
