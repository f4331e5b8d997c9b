"""A run's `predictions/`. A list of checksums beside them tells our files from the user's."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from tagstruct import writing
from tagstruct.errors import UserError

_FOLDER, _LIST = "predictions", ".checksums"
_SUFFIXES = {"trees": "mrg", "conllu": "conllu", "columns": "txt"}
_COMMENT = "# {}"


def refuse_files_in_the_way(output: Path, format: str, has_test: bool) -> None:
    names = [_name(split, format) for split in ("dev", "test")[: 1 + has_test]]
    writing.refuse_files_in_the_way(output / _FOLDER, [*names, _LIST], _ours(output / _FOLDER))


def save(output: Path, format: str, texts: Mapping[str, str]) -> None:
    """`texts` are by split."""
    files = {_name(split, format): text.encode(errors="replace") for split, text in texts.items()}
    listing = "".join(f"{name} {zlib.crc32(content)}\n" for name, content in files.items())
    files[_LIST] = writing.sealed(listing, _COMMENT).encode()
    try:
        writing.write_folder(output / _FOLDER, files, _ours(output / _FOLDER))
    except OSError as error:
        raise UserError(f"could not write {output / _FOLDER}: {error.strerror}") from error


def _name(split: str, format: str) -> str:
    return f"{split}.{_SUFFIXES[format]}"


def _ours(folder: Path) -> set[str]:
    if not writing.is_sealed(folder / _LIST, _COMMENT):
        return set()
    listed = writing.text_of(folder / _LIST).splitlines()
    paths = [folder / _name(split, format) for split in ("dev", "test") for format in _SUFFIXES]
    return {
        _LIST,
        *(p.name for p in paths if p.is_file() and f"{p.name} {zlib.crc32(p.read_bytes())}" in listed),
    }
