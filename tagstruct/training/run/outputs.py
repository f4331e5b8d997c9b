"""A run's folder: one job in it at a time, no model lost to another config, and no file of the user's lost.

A file is known to be ours by its contents alone, so a folder may be copied, moved or partly deleted.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tagstruct.errors import UserError
from tagstruct.grammar import HeadRules
from tagstruct.models import storage
from tagstruct.models.migrations.renamed import with_todays_names
from tagstruct.pipeline.pipeline import Pipeline
from tagstruct.runtime import writing
from tagstruct.training.run import predictions

Settings = dict[str, Any]
"""The keys of a config that decide the model."""

# Keys that these files have in every version.
_RECORD_KEYS = {
    "config.json": {"data", "model", "features", "tagger", "pruner", "grammar"},
    "metrics.json": {"history", "backend", "seconds"},
}
_YAML_COMMENT = "# {}"


def refuse_to_overwrite(
    output: Path, settings: Settings, overwrite: bool, model_files: Collection[str]
) -> None:
    """`model_files` are the relative paths that the new model will take in `output`/model."""
    old_model_files = storage.saved_files(output / "model")
    if output.is_dir():
        writing.refuse_files_in_the_way(output / "model", model_files, ours=old_model_files)
        _refuse_other_records(output)
    if overwrite or not old_model_files:
        return
    old, new = _read(output / "config.json"), json.loads(json.dumps(settings))
    if changed := _first_difference(old, new):
        raise UserError(
            f"{output} holds a finished model, and {changed} differs; "
            "choose another output=FOLDER, or add overwrite=true"
        )


def settings_of(output: Path) -> Settings:
    settings = _read(output / "config.json")
    if not settings or not _RECORD_KEYS["config.json"] <= settings.keys():
        raise UserError(f"{output} has no config.json from training, so the model's recipe is not known")
    return settings


def metrics_of(output: Path) -> dict[str, Any]:
    return _read(output / "metrics.json") or {}


def _first_difference(old: Any, new: Any, key: str = "") -> str | None:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key.lstrip(".") or "its config"
    keys = sorted({*old, *new}, key=lambda name: (name != "model", name not in ("name", "_target_"), name))
    return next(filter(None, (_first_difference(old.get(k), new.get(k), f"{key}.{k}") for k in keys)), None)


@contextmanager
def claimed(
    output: Path,
    settings: Settings,
    overwrite: bool,
    rules: HeadRules | None,
    model_files: Collection[str],
    predicted: Mapping[str, str],
) -> Iterator[None]:
    """Hold `output` for one job. What would stop `save` is refused now, before any training."""
    _refuse_another_lock_file(output / ".lock")
    try:
        output.mkdir(parents=True, exist_ok=True)
        lock = FileLock(output / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"another job is training into {output}; choose another output=FOLDER") from None
    except OSError as error:
        raise UserError(
            f"cannot write to {output}: {error.strerror}; choose another output=FOLDER"
        ) from error
    with lock, writing.tidy_if_terminated():
        refuse_to_overwrite(output, settings, overwrite, model_files)
        predictions.refuse_files_in_the_way(output, predicted.values())
        _refuse_other_heads(output, rules)
        _refuse_read_only(output / "model")
        if not storage.saved_files(output / "model"):  # An old model keeps its config until it is replaced.
            _write_record(output / "config.json", settings)
        yield


def save(
    output: Path,
    settings: Settings,
    pipeline: Pipeline,
    rules: HeadRules | None,
    metrics: dict[str, Any],
    texts: Mapping[str, str],
) -> None:
    """`texts` are the predictions, by file. metrics.json comes last, and so marks a finished run."""
    heads = output / "heads.yaml"
    storage.save(pipeline, output / "model")
    _refuse_other_records(output)  # The user may have put one there during training.
    (output / "metrics.json").unlink(missing_ok=True)
    if writing.is_sealed(heads, _YAML_COMMENT):
        heads.unlink()
    _write_record(output / "config.json", settings)
    _refuse_other_heads(output, rules)
    if rules and not heads.exists():
        _write(heads, writing.sealed(rules.to_yaml(), _YAML_COMMENT))
    predictions.save(output, texts)
    _write_record(output / "metrics.json", metrics)


def _refuse_other_records(output: Path) -> None:
    ours = []
    for name, keys in _RECORD_KEYS.items():
        record = _read(output / name)
        if record and keys <= record.keys():
            ours.append(name)
    writing.refuse_files_in_the_way(output, _RECORD_KEYS, ours)


def _refuse_other_heads(output: Path, rules: HeadRules | None) -> None:
    """A user's heads.yaml stays where it is, unless it would be taken for rules that were not used."""
    path = output / "heads.yaml"
    if rules is None or not os.path.lexists(path) or writing.is_sealed(path, _YAML_COMMENT):
        return
    try:
        same_rules = HeadRules.load(path).to_dict() == rules.to_dict()
    except UserError:
        same_rules = False
    if not same_rules:
        raise writing.in_the_way(path)


def _refuse_another_lock_file(path: Path) -> None:
    """A lock's file is empty, or without `flock` starts with a process's number. Locking may erase it."""
    if path.is_file() and path.stat().st_size and not re.match(r"\d+\n", writing.text_of(path)):
        raise writing.in_the_way(path)


def _refuse_read_only(model: Path) -> None:
    target = Path(os.path.realpath(model))
    nearest = next(folder for folder in (target, *target.parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        raise UserError(
            f"cannot write to {model}, since {nearest} is read-only; choose another output=FOLDER"
        )


def _read(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(writing.text_of(path).removeprefix("\ufeff"), object_hook=with_todays_names)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _write_record(path: Path, record: dict[str, Any]) -> None:
    _write(path, json.dumps(record, indent=1) + "\n")


def _write(path: Path, text: str) -> None:
    try:
        writing.write_file(path, text.encode())
    except OSError as error:
        raise UserError(f"could not write {path}: {error.strerror}") from error
