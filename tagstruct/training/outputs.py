"""A run's folder: one job in it at a time, and no finished model lost to another config."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.models import storage
from tagstruct.models.cascade import Cascade

Settings = dict[str, Any]
"""The keys of a config that decide the model."""


def refuse_to_overwrite(output: Path, settings: Settings, overwrite: bool) -> None:
    if overwrite or not (output / "model").exists():
        return
    try:
        old = json.loads((output / "config.json").read_bytes())
        changed = _first_difference(old, json.loads(json.dumps(settings)))
    except (OSError, ValueError):
        changed = "its config"
    if changed:
        raise UserError(
            f"{output} holds a finished model, and {changed} differs; "
            "choose another output=FOLDER, or add overwrite=true"
        )


def _first_difference(old: Any, new: Any, key: str = "") -> str | None:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key.lstrip(".") or "its config"
    keys = sorted({*old, *new}, key=lambda name: (name != "model", name not in ("name", "_target_"), name))
    return next(filter(None, (_first_difference(old.get(k), new.get(k), f"{key}.{k}") for k in keys)), None)


@contextmanager
def claimed(output: Path, settings: Settings, overwrite: bool) -> Iterator[None]:
    try:
        output.mkdir(parents=True, exist_ok=True)
        lock = FileLock(output / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"another job is training into {output}; choose another output=FOLDER") from None
    except OSError as error:
        raise UserError(
            f"cannot write to {output}: {error.strerror}; choose another output=FOLDER"
        ) from error
    with lock:
        refuse_to_overwrite(output, settings, overwrite)
        if not (output / "model").exists():  # An old model keeps its own config until it is replaced.
            _write(output / "config.json", settings)
        yield


def save(
    output: Path, settings: Settings, cascade: Cascade, rules: HeadRules | None, metrics: dict[str, Any]
) -> None:
    """metrics.json comes last, and so marks a finished run."""
    storage.save(cascade, output / "model")
    for stale in ("metrics.json", "heads.yaml"):
        (output / stale).unlink(missing_ok=True)
    _write(output / "config.json", settings)
    if rules:
        rules.save(output / "heads.yaml")
    _write(output / "metrics.json", metrics)


def _write(path: Path, record: dict[str, Any]) -> None:
    draft = path.with_name(f".{path.name}.partial")
    try:
        draft.write_text(json.dumps(record, indent=1) + "\n")
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise UserError(f"could not write {path}: {error.strerror}") from error
