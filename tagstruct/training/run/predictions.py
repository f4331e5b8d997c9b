"""A run's `predictions/`. A list of checksums beside them tells our files from the user's."""

import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from tagstruct.errors import UserError
from tagstruct.runtime import writing

_FOLDER, _LIST = "predictions", ".checksums"
_SUFFIXES = {"trees": "mrg", "conllu": "conllu", "columns": "txt"}
_COMMENT = "# {}"


def file_names(format: str, has_test: bool) -> dict[str, str]:
    """By split."""
    return {split: f"{split}.{_SUFFIXES[format]}" for split in ("dev", "test")[: 1 + has_test]}


def refuse_files_in_the_way(output: Path, names: Iterable[str]) -> None:
    writing.refuse_files_in_the_way(output / _FOLDER, [*names, _LIST], _ours(output / _FOLDER))


def save(output: Path, texts: Mapping[str, str]) -> None:
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    listing = "".join(f"{name} {zlib.crc32(content)}\n" for name, content in files.items())
    files[_LIST] = writing.sealed(listing, _COMMENT).encode()
    try:
        writing.write_folder(output / _FOLDER, files, _ours(output / _FOLDER))
    except OSError as error:
        raise UserError(f"could not write {output / _FOLDER}: {error.strerror}") from error


def _ours(folder: Path) -> set[str]:
    if not writing.is_sealed(folder / _LIST, _COMMENT):
        return set()
    listed = re.findall(r"(?m)^(\w+\.\w+) (\d+)$", writing.text_of(folder / _LIST))
    return {_LIST, *writing.unchanged(folder, {name: int(checksum) for name, checksum in listed})}
