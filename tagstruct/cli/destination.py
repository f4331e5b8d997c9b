"""Where a command's text goes: to standard output, or to the file that `-o` names."""

import gzip
import io
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from tagstruct.errors import UserError
from tagstruct.runtime import writing

_STANDARD_STREAM = "-"
_STDIN, _STDOUT = 0, 1
_GZIP_LEVEL = 6  # That of the gzip command. Python's own default is far slower.


@contextmanager
def destination(name: str | None, inputs: Sequence[str] = ()) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of `name` only if the block ends well.

    After a `UserError`, what was written before it is kept in a file that the message names.
    """
    if name is None or name == _STANDARD_STREAM:
        yield sys.stdout
        return
    path = Path(name).expanduser()
    if path.is_file() and any(_same(path, _STDIN if file == _STANDARD_STREAM else file) for file in inputs):
        raise UserError(f"{name} is also an input; write the output to another file")
    if _same(path, _STDOUT):  # As with `-o /dev/stdout >> log`, where a new file would lose the old lines.
        yield sys.stdout
        return
    if not os.access(path if path.exists() else Path(os.path.realpath(path)).parent, os.W_OK):
        raise UserError(f"{name}: cannot write there; check that its folder exists and is writable")
    compressed, is_stream = path.suffix.lower() == ".gz", path.exists() and not path.is_file()
    with writing.replacing(path) as draft:
        try:
            with ExitStack() as stack:
                # `replacing` closes the draft itself, so the text goes through a second handle.
                file: Any = stack.enter_context(open(draft.fileno(), "wb", closefd=False))
                if compressed:
                    file = stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
                yield stack.enter_context(io.TextIOWrapper(file, "utf-8", errors="replace", newline="\n"))
        except UserError as error:
            kept = None if is_stream else _keep(Path(draft.name), path, compressed)
            if kept:
                raise UserError(f"{error}\nThe parses before that are in {kept}") from error
            raise


def _same(path: Path, other: str | int) -> bool:
    """Whether `path` is this file, or the one that is open under this descriptor."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.stat(other))
    return False


def _keep(draft: Path, path: Path, compressed: bool) -> Path | None:
    """Copy the draft's text, if it has any, to FILE.partial, or if that is taken to FILE.2.partial..."""
    names = (f"{path}.partial" if number == 1 else f"{path}.{number}.partial" for number in count(1))
    kept = Path(next(name for name in names if not os.path.lexists(name)))
    with gzip.open(draft) if compressed else draft.open("rb") as text:
        if not text.peek(1):
            return None
        with writing.replacing(kept) as file:
            shutil.copyfileobj(text, file)
    return kept
