"""Saved models: a folder with `model.json` and `weights.safetensors`. Nothing in it is ever executed."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from tagstruct import writing
from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.grammar import Kind
from tagstruct.models.batch import Width
from tagstruct.models.cascade import Blueprint, Cascade, Structure
from tagstruct.models.inventory import NOTHING, ROOT, WORD, Inventory
from tagstruct.models.stage import Pruning, Scorer
from tagstruct.treebank import Tokenisation

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
FILES = _DESCRIPTION, _WEIGHTS
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    safetensors.SafetensorError,
)
_LARGEST = 1e12  # Far above any trained value, and far below where a sum of them overflows.


def save(cascade: Cascade, folder: Path) -> None:
    """Replace the model in `folder` once all is on disk, and touch no other file there."""
    blueprint, weights = (
        cascade.blueprint,
        {name: tensor.cpu() for name, tensor in cascade.state_dict().items()},
    )
    description = {
        "format": FORMAT,
        "structure": blueprint.structure._asdict(),
        "scorer": _describe(cascade.scorer),
        "prunings": {name: pruning._asdict() for name, pruning in blueprint.prunings.items()},
        "tag_column": blueprint.tag_column,
        "tokenisation": asdict(blueprint.tokenisation),
        "heads": blueprint.heads,
        "features": blueprint.features,
        "inventory": blueprint.inventory.to_dict(),
        "lexicon": blueprint.lexicon.to_dict(),
    }
    description["checksum"] = _checksum(description, weights)
    files = {_DESCRIPTION: json.dumps(description).encode(), _WEIGHTS: safetensors.torch.save(weights)}
    try:
        writing.write_folder(folder, files, ours=saved_files(folder))
    except OSError as error:
        raise UserError(f"could not save the model to {folder}: {error.strerror}") from error


def saved_files(folder: Path) -> set[str]:
    """The files of the model in `folder`, if they are as `save` left them. Only these may be replaced."""
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        checksum = description.pop("checksum")
        unchanged = checksum == _checksum(description, safetensors.torch.load_file(folder / _WEIGHTS))
    except _DAMAGE:
        return set()
    return set(FILES) if unchanged else set()


def load(folder: Path, scorer: Callable[..., nn.Module] | None = None) -> Cascade:
    if not (folder / _DESCRIPTION).is_file():
        hint = (
            f"did you mean {folder / 'model'}?"
            if (folder / "model").is_dir()
            else "give a run's model folder"
        )
        cause = f"it has no {_DESCRIPTION}" if folder.exists() else "it does not exist"
        raise UserError(f"{folder} is not a model: {cause}; {hint}")
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        if description["format"] > FORMAT:
            version = description["format"]
            raise UserError(
                f"it has format {version}, and this version reads up to {FORMAT}; upgrade tagstruct"
            )
        weights = safetensors.torch.load_file(folder / _WEIGHTS)
        if description.pop("checksum") != _checksum(description, weights):
            raise ValueError("its checksum shows that it changed after it was saved")
        cascade = Cascade(_blueprint(description), _scorer(description["scorer"], scorer))
        cascade.load_state_dict(weights)
        _check(cascade)
    except UserError as error:
        raise UserError(f"{folder}: {error}") from error
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:150]
        cause = f"{cause} is missing" if isinstance(error, KeyError) else cause
        raise UserError(f"{folder} is damaged or incomplete ({cause}); copy it again, or retrain") from error
    return cascade.eval()


def _checksum(description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> int:
    """Over the contents, so that new line ends or indentation do no harm."""
    checksum = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum


def _check(cascade: Cascade) -> None:
    """What the stages and kernels take on trust. A checksum cannot vouch for a file that we did not write.

    The file holds no feature IDs or tables of indices: those are computed from its names.
    """
    blueprint, inventory = cascade.blueprint, cascade.inventory
    tags, spines, labels = inventory.tags, inventory.spines, inventory.labels
    names = chain(
        tags, *spines, *((label.parent, label.child, label.top, label.relation) for label in labels)
    )
    phrases = blueprint.structure.model == "tag"
    lexicon, prunings = blueprint.lexicon, blueprint.prunings.values()
    numbers = chain([lexicon.common, lexicon.frequent], lexicon.counts.values())
    sound = {
        "names": all(isinstance(name, str) for name in names),
        "tags": len(tags) > 2 and tags[:2] == [ROOT, NOTHING],
        "spines": len(spines) > 1 and spines[0] == (ROOT,) and (phrases or spines[1:] == [(WORD,)]),
        "labels": len(labels) > 2
        and labels[0].parent == labels[1].parent == NOTHING
        and all(type(label.kind) is int and isinstance(label.rightward, bool) for label in labels)
        and {label.kind for label in labels} <= (set(Kind) if phrases else {Kind.SISTER})
        and {label.kind for label in labels if label.parent == ROOT} == {Kind.SISTER},
        "structure": all(isinstance(flag, bool) for flag in blueprint.structure[1:])
        and (all(blueprint.structure) or not phrases)
        and blueprint.tag_column in ("tags", "fine_tags"),
        "lexicon": all(isinstance(number, int) for number in numbers)
        and all(isinstance(text, str) for text in chain(lexicon.usual.values(), lexicon.given)),
        "prunings": bool(prunings) and all(_in_range(value) for pruning in prunings for value in pruning),
        "weights": all(weight.detach().norm() < _LARGEST for weight in cascade.parameters())
        and 1 / _LARGEST < cascade.final.temperature < _LARGEST,
    }
    for name, holds in sound.items():
        if not holds:
            raise ValueError(f"it has invalid {name}")


def _in_range(value: Width | float) -> bool:
    if isinstance(value, Width):
        return 0 < value.alpha <= 1 and isinstance(value.cap, int) and 1 <= value.cap < _LARGEST
    return 0 <= value < _LARGEST


def _blueprint(description: Mapping[str, Any]) -> Blueprint:
    widths = [key for key, kind in Pruning.__annotations__.items() if kind is Width]
    prunings = {
        name: Pruning(**own | {key: Width(*own[key]) for key in widths})
        for name, own in description["prunings"].items()
    }
    return Blueprint(
        Structure(**description["structure"]),
        Inventory(**description["inventory"]),
        Lexicon(**description["lexicon"]),
        description["features"],
        prunings,
        description["heads"],
        description["tag_column"],
        Tokenisation(**description["tokenisation"]),
    )


def _describe(scorer: Scorer | None) -> dict[str, Any] | None:
    if scorer is None:
        return None
    maker = partial(scorer)  # This unwraps a partial.
    return {"name": f"{maker.func.__module__}.{maker.func.__qualname__}", "options": maker.keywords}


def _scorer(saved: Mapping[str, Any] | None, given: Callable[..., nn.Module] | None) -> Scorer | None:
    """A model file never makes us import anything, so a scorer of the user's must come from the caller."""
    if saved and given:
        return partial(given, **saved["options"])
    if saved:
        raise UserError(f"it was trained with the scorer {saved['name']}; name that with scorer= or --scorer")
    if given:
        raise UserError("it has the linear scorer, and takes no other")
    return None
