"""Format 1, which had one fixed cascade and one file of weights, translated into format 2 as it is read."""

import json
import zlib
from collections.abc import Callable, Mapping

import safetensors.torch
import torch
from torch import Tensor

from tagstruct.models.description import Description

_WEIGHTS = "weights.safetensors"
FILES = (_WEIGHTS,)
_EARLY_STAGES = {
    "tag": ("tagger", "retagger", "spines", "arcs", "labels"),
    "mst1": ("tagger", "retagger", "arcs", "labels"),
    "mst2": ("tagger", "retagger", "arcs", "labels"),
}


def read_weights(read: Callable[[str], bytes], old: Description) -> dict[str, Tensor]:
    """The checksum is over the contents of both files."""
    weights = safetensors.torch.load(read(_WEIGHTS))
    contents = {key: value for key, value in old.items() if key != "checksum"}
    checksum = zlib.crc32(json.dumps(contents, sort_keys=True).encode())
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].flatten().view(torch.uint8).numpy().data, checksum)
    if checksum != old["checksum"]:
        raise ValueError("its checksum shows that it changed after it was saved")
    return weights


def translate(old: Description, weights: Mapping[str, Tensor]) -> tuple[Description, dict[str, bytes]]:
    """The description and the files that format 2 has for the same parser."""
    structure = dict(old["structure"])
    model = structure.pop("model")
    types = {name: name for name in _EARLY_STAGES[model]}
    types["full"] = "first_order" if model == "mst1" else "second_order"
    components, files = [], {}
    for name, kind in types.items():
        scorer = {"type": "linear", "options": old["features"][name]}
        if name == "full" and old["scorer"]:
            scorer = {"class": old["scorer"]["name"], "options": old["scorer"]["options"]}
        components.append({"name": name, "type": kind, "options": {}, "scorer": scorer})
        files[f"{name}/weights.safetensors"] = safetensors.torch.save(_weights_of(name, weights))
    formalism = {
        "name": "phrases" if model == "tag" else "dependencies",
        "lifts": model == "mst2" and not structure["projective"],
        **structure,
    }
    return {**old, "components": components, "formalism": formalism}, files


def _weights_of(stage: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A stage's scorer is now one level further down, inside a `Scorer`."""
    renamed = {}
    for key, tensor in weights.items():
        owner, _, name = key.partition(".")
        if owner == stage:
            inner = name.removeprefix("scorer.")
            renamed[name if inner == name else f"scorer.module.{inner}"] = tensor
    return renamed
