"""From the paths a user gives to lines of text."""

import glob
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_CHARACTERS

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STDIN = "-"
_NOT_DATA = (".", "README", "LICENSE", "LICENCE")


def expand(paths: Paths) -> list[str]:
    """The files that paths, folders and glob patterns stand for, with `-` for standard input."""
    files = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name = os.path.expanduser(path)
        matches = [name] if name == STDIN or os.path.exists(name) else sorted(glob.glob(name, recursive=True))
        if not matches:
            raise UserError(f"{name}: no such file or folder")
        for match in matches:
            files += _files_under(match) if os.path.isdir(match) else [match]
    return files


def _files_under(folder: str) -> list[str]:
    files = [
        str(path)
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file()
        and not any(part.upper().startswith(_NOT_DATA) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise UserError(f"{folder}: this folder has no files to read")
    return files


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def read_lines(path: str, encoding: str) -> Iterator[str]:
    """A file's lines, with their line ends and without byte-order marks."""
    name = display_name(path)
    remedy = (
        "name its encoding, such as latin-1, with --encoding "
        "(data.encoding in training, --predicted-encoding for predictions)"
    )
    try:
        with _open(path, encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_CHARACTERS:
                    raise UserError(
                        f"{name}, line {number}: over {MAX_CHARACTERS:,} characters long; break it into lines"
                    )
                if "\0" in line:
                    raise UserError(f"{name}, line {number}: not {encoding} text; if it is text, {remedy}")
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise UserError(f"{name}: not {encoding} text; {remedy}") from None
    except LookupError:
        raise UserError(f"{encoding!r} is not a text encoding; try utf-8, latin-1 or utf-16") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{name}: not a complete gzip file ({error})") from None
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}") from None


def _open(path: str, encoding: str) -> io.TextIOBase:
    if path == STDIN:
        return open(sys.stdin.fileno(), encoding=encoding, newline="", closefd=False)
    opener = gzip.open if path.lower().endswith(".gz") else open
    return opener(path, "rt", encoding=encoding, newline="")
