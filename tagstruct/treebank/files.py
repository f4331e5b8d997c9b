"""From the paths a user gives to lines of text."""

import glob
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from tagstruct.errors import UserError
from tagstruct.treebank.sentence import MAX_CHARACTERS

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STDIN = "-"
_NOT_DATA = (".", "README", "LICENSE", "LICENCE")
_UNDECODED = re.compile("[\udc80-\udcff]")
_ENCODING_OPTIONS = "--encoding (data.encoding in training, --predicted-encoding for predictions)"


class Unreadable(UserError):
    """A file cannot be read beyond some point. Others may be."""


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
        and path.suffix != ".partial"  # What a failed `parse -o` has kept.
        and not any(part.upper().startswith(_NOT_DATA) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise UserError(f"{folder}: this folder has no files to read")
    return files


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def suffix(path: str) -> str:
    """In lower case, and before any `.gz`."""
    return Path(path.lower().removesuffix(".gz")).suffix


def read_lines(path: str, encoding: str) -> Iterator[str]:
    """A file's lines, with their line ends and without byte-order marks."""
    name = display_name(path)
    remedy = f"name its encoding, such as latin-1, with {_ENCODING_OPTIONS}"
    try:
        with _open(path, encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_CHARACTERS:
                    raise Unreadable(
                        f"{name}, line {number}: over {MAX_CHARACTERS:,} characters long; break it into lines"
                    )
                if "\0" in line:
                    raise Unreadable(
                        f"{name}, line {number}: NUL bytes, so not {encoding} text; the file is damaged, "
                        f"or is UTF-16, which needs utf-16 as {_ENCODING_OPTIONS}"
                    )
                if not line.isascii() and _UNDECODED.search(line):
                    raise Unreadable(f"{name}, line {number}: not {encoding} text; {remedy}")
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise Unreadable(f"{name}: not {encoding} text; {remedy}") from None
    except LookupError:
        raise UserError(f"{encoding!r} is not a text encoding; try utf-8, latin-1 or utf-16") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Unreadable(f"{name}: not a complete gzip file ({error})") from None
    except OSError as error:
        raise Unreadable(f"{name}: {error.strerror}") from None


def _open(path: str, encoding: str) -> io.TextIOBase:
    """Bad bytes are let through, so that their line can be named and those before it are not lost."""
    if path == STDIN:
        return open(
            sys.stdin.fileno(), encoding=encoding, errors="surrogateescape", newline="", closefd=False
        )
    opener = gzip.open if path.lower().endswith(".gz") else open
    return opener(path, "rt", encoding=encoding, errors="surrogateescape", newline="")


def count_lines(path: str, encoding: str, skip_bad: bool) -> int:
    """With `skip_bad`, all that is `Unreadable` counts as one last line."""
    count = 0
    try:
        for _ in read_lines(path, encoding):
            count += 1
    except Unreadable:
        if not skip_bad:
            raise
        count += 1
    return count


def share_of_lines(
    files: list[str], encoding: str, index: int, count: int, skip_bad: bool = False
) -> list[range]:
    """Each file's line numbers in run `index`, when all the lines are cut into `count` equal runs."""
    if not 1 <= index <= count:
        raise UserError(f"there is no shard {index}/{count}; they count from 1")
    for path in files:
        if path == STDIN or not os.path.isfile(path):
            raise UserError(f"{display_name(path)} cannot be read twice, as a shard needs; name a file")
    sizes = [count_lines(path, encoding, skip_bad) for path in files]
    start, stop = (1 + sum(sizes) * i // count for i in (index - 1, index))
    shares = []
    for size in sizes:
        shares.append(range(max(start, 1), min(stop, size + 1)))
        start, stop = start - size, stop - size
    return shares
