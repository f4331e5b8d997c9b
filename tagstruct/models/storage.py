"""Saved models: `model.json`, and a folder for each component. Nothing in them is ever executed."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import safetensors
from torch import nn

from tagstruct.errors import UserError, gist
from tagstruct.models.card import markdown
from tagstruct.models.description import Description, describe, specify
from tagstruct.models.migrations import format_1, format_2
from tagstruct.models.sources import DESCRIPTION, HUB, Read, in_folder, opened, short_name
from tagstruct.pipeline.component import is_sound
from tagstruct.pipeline.pipeline import ComponentSpec, Pipeline
from tagstruct.runtime import writing

Name = str | os.PathLike[str]
"""A model, as `sources.opened` takes it."""

Made = TypeVar("Made")

FORMAT = 4
NAME = re.compile(r"[A-Za-z0-9_]+")
"""What a component may be called, since its name is that of a folder."""

_FILE = re.compile(rf"{NAME.pattern}/\w[\w.-]*")
_CHANGED = "its checksum shows that it changed after it was saved"
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    safetensors.SafetensorError,
    zipfile.BadZipFile,
    zlib.error,
)


class Damaged(UserError):
    """A model's files are not as they were saved."""


def file_names(components: Mapping[str, ComponentSpec]) -> list[str]:
    """The paths that a model of these components takes in its folder."""
    return [
        DESCRIPTION,
        *(f"{name}/{file}" for name, spec in components.items() for file in spec.type.files),
    ]


def contents(pipeline: Pipeline) -> dict[str, bytes]:
    """The model's files, by their paths in its folder."""
    files = {
        f"{name}/{file}": content
        for name, component in pipeline.components.items()
        for file, content in component.save().items()
    }
    checksums = {path: zlib.crc32(content) for path, content in files.items()}
    description = {"format": FORMAT, "files": checksums, **describe(pipeline.spec), "card": pipeline.card}
    description["checksum"] = _checksum(json.loads(json.dumps(description)))
    return files | {DESCRIPTION: json.dumps(description).encode()}


def save(pipeline: Pipeline, folder: Path) -> None:
    """Replace the model in `folder` once all is on disk, and touch no other file there."""
    try:
        writing.write_folder(folder, contents(pipeline), ours=saved_files(folder))
    except OSError as error:
        raise UserError(f"could not save the model to {folder}: {error.strerror}") from error


def saved_files(folder: Path) -> set[str]:
    """The files of the model in `folder` that are as `save` left them. Only these may be replaced."""
    try:
        description = _read_description(in_folder(folder))
        if description["format"] == 1:
            format_1.read_weights(in_folder(folder), description)
            return {DESCRIPTION, *format_1.FILES}
        return {DESCRIPTION, *writing.unchanged(folder, description["files"])}
    except _DAMAGE:
        return set()


def identity(model: Name | Pipeline) -> bytes:
    """What tells a model from any other, since it has the checksums of all its files."""
    if isinstance(model, Pipeline):
        return contents(model)[DESCRIPTION]
    with opened(model) as read:
        return read(DESCRIPTION)


def load(
    folder: Name, scorer: Callable[..., nn.Module] | None = None, classes: Iterable[type] = ()
) -> Pipeline:
    """Besides a folder, this takes an archive, a repository on the hub or a bundled name."""
    return _from_whole_files(folder, lambda read: restore(read, str(folder), scorer, classes))


def card(model: Name) -> str:
    """In Markdown. It needs none of the user's classes that the model may have."""
    name = Path(short_name(model)).name.removesuffix(".zip")

    def written(read: Read) -> str:
        with _refusing_damage(str(model)):
            description, files = _read(read)
            size = len(read(DESCRIPTION)) + sum(map(len, files.values()))
            return markdown(name or "model", description, size)

    return _from_whole_files(model, written)


def _from_whole_files(model: Name, make: Callable[[Read], Made]) -> Made:
    """A damaged download would stay in the hub's cache, so it is fetched once more."""
    try:
        with opened(model) as read:
            return make(read)
    except Damaged:
        if not os.fspath(model).startswith(HUB):
            raise
    with opened(model, afresh=True) as read:
        return make(read)


def restore(
    read: Read, source: str, scorer: Callable[..., nn.Module] | None = None, classes: Iterable[type] = ()
) -> Pipeline:
    """The inverse of `contents`. `read` gives a file by its path, and `source` is for messages."""
    with _refusing_damage(source):
        description, files = _read(read)
        pipeline = Pipeline(specify(description, scorer, classes))
        pipeline.card = description.get("card", {})
        for name, component in pipeline.components.items():
            component.load({file: files.pop(f"{name}/{file}") for file in component.files})
            if not is_sound(component):
                raise ValueError("it has invalid weights")
    return pipeline


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{source}: {error}") from error
    except _DAMAGE as error:
        cause = gist(error) + " is missing" * isinstance(error, KeyError)
        raise Damaged(f"{source} is damaged or incomplete ({cause}); copy it again, or retrain") from error


def _read(read: Read) -> tuple[Description, dict[str, bytes]]:
    description = _read_description(read)
    if description["format"] == 1:
        description, files = format_1.translate(description, format_1.read_weights(read, description))
    else:
        files = {path: read(path) for path in description["files"]}
        if any(zlib.crc32(files[path]) != checksum for path, checksum in description["files"].items()):
            raise ValueError(_CHANGED)
    return format_2.translate(description) if description["format"] <= 2 else description, files


def _read_description(read: Read) -> Description:
    description = json.loads(read(DESCRIPTION))
    version = description["format"]
    if version > FORMAT:
        raise UserError(f"it has format {version}, and this version reads up to {FORMAT}; upgrade tagstruct")
    if version != 1:
        if description["checksum"] != _checksum(description):
            raise ValueError(_CHANGED)
        if not all(map(_FILE.fullmatch, description["files"])):
            raise ValueError("it names a file outside its components' folders")
    return description


def _checksum(description: Description) -> int:
    """Over the contents, so that new line ends or indentation do no harm."""
    contents = {key: value for key, value in description.items() if key != "checksum"}
    return zlib.crc32(json.dumps(contents, sort_keys=True).encode())
