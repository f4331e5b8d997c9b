"""Saved models: a folder with `model.json` and `weights.safetensors`. Nothing in it is ever executed."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.models.batch import Width
from tagstruct.models.cascade import Blueprint, Cascade, Structure
from tagstruct.models.inventory import Inventory
from tagstruct.models.stage import Pruning, Scorer
from tagstruct.treebank import Tokenisation

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"


def save(cascade: Cascade, folder: Path) -> None:
    """Write beside `folder`, and take its place only when all is on disk."""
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
    draft, old = (folder.with_name(f".{folder.name}.{suffix}") for suffix in ("partial", "old"))
    try:
        draft.mkdir(parents=True, exist_ok=True)
        contents = json.dumps(description).encode(), safetensors.torch.save(weights)
        for name, content in zip((_DESCRIPTION, _WEIGHTS), contents, strict=True):
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            shutil.rmtree(old, ignore_errors=True)
            folder.rename(old)
        draft.rename(folder)
    except OSError as error:
        raise UserError(f"could not save the model to {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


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
            raise ValueError("its checksum does not match")
        cascade = Cascade(_blueprint(description), _scorer(description["scorer"], scorer))
        cascade.load_state_dict(weights)
    except UserError as error:
        raise UserError(f"{folder}: {error}") from error
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = " ".join(str(error).split())[:150]
        raise UserError(f"{folder} is damaged or incomplete ({cause}); copy it again, or retrain") from error
    return cascade.eval()


def _checksum(description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> int:
    """Over the contents, so that new line ends or indentation do no harm."""
    checksum = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum


def _blueprint(description: Mapping[str, Any]) -> Blueprint:
    prunings = {
        name: Pruning(
            **{key: Width(*value) if isinstance(value, list) else value for key, value in own.items()}
        )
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
