"""The one way in which the package writes a file or a model's folder.

Everything goes first to a hidden draft, and takes its name only when it is whole on disk. So a full disk, an
error or a signal leaves the old contents as they were, and no draft. A symbolic link stays, and the file or
folder that it points at is written.
"""

import errno
import glob
import os
import re
import secrets
import shutil
import signal
import threading
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import BinaryIO

from tagstruct.errors import UserError

_DRAFT_MARK = ".tagstruct-draft-"
_LONGEST_STEM = 50  # Characters of a name that its draft repeats, so that the draft's name is short enough.
_SEAL = "tagstruct wrote this file, and replaces it unless it is edited. Checksum {:08x}"
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Draft:
    """A hidden file or folder, in `folder`, for the next contents of what is called `name`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder / f".{name[:_LONGEST_STEM]}{_DRAFT_MARK}{secrets.token_hex(4)}"
        self.moves: list[tuple[Path, Path]] = []  # Set when all is on disk: what to rename, and to what.

    def __enter__(self) -> "_Draft":
        _open_drafts.add(self)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.move()
        finally:
            self.settle()
            _open_drafts.discard(self)

    def move(self) -> None:
        try:
            for source, target in self.moves:
                if source.exists():  # Or else it was moved before an interruption.
                    target.parent.mkdir(parents=True, exist_ok=True)
                    source.replace(target)
        except OSError:
            self.moves = []
            raise

    def settle(self) -> None:
        """Finish the moves if they were due, so that old and new files are not mixed, and leave nothing."""
        with suppress(OSError):
            self.move()
        _remove(self.path)


_open_drafts: set[_Draft] = set()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well. A device or a pipe is written at once.

    The caller decides whether `path` may be replaced. An `OSError` in writing names `path`, not its draft.
    """
    if path.exists() and not path.is_file():
        with _naming(path), path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):  # A rename would not respect this.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    with _naming(path), _Draft(target.parent, target.name) as draft:
        with _new_file(draft.path, like=target) as file:
            yield file
        draft.moves = [(draft.path, target)]


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_folder(folder: Path, files: Mapping[str, bytes], ours: Collection[str]) -> None:
    """Put `files` in `folder`, in place of the earlier files named in `ours`. No other file is touched.

    Names are relative paths with slashes, such as `tagger/weights.safetensors`.
    """
    refuse_files_in_the_way(folder, files, ours)
    target = Path(os.path.realpath(folder))
    is_new = not target.exists()
    home = target.parent if is_new else target  # On the same file system, even if `target` is a mount point.
    with _naming(folder):
        remove_drafts(target.parent, target.name)
        remove_drafts(target, target.name)
        with _Draft(home, target.name) as draft:
            for name, content in files.items():
                (draft.path / name).parent.mkdir(parents=True, exist_ok=True)
                with _new_file(draft.path / name, like=target / name) as file:
                    file.write(content)
            if is_new:
                draft.moves = [(draft.path, target)]
            else:
                draft.moves = [(draft.path / name, target / name) for name in files]
        _remove_outdated(target, set(ours) - set(files))


def unchanged(folder: Path, checksums: Mapping[str, int]) -> list[str]:
    """Those of these files that are there, with the CRC-32 that they were written with."""
    present = [path for path in checksums if (folder / path).is_file()]
    return [path for path in present if zlib.crc32((folder / path).read_bytes()) == checksums[path]]


def refuse_files_in_the_way(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Raise `UserError` if one of `names` cannot be written without the loss of a file outside `ours`."""
    for name in names:
        path = folder / name
        if os.path.lexists(path) and name not in ours:
            raise in_the_way(path)
        for above in path.parents:
            if above.exists() and not above.is_dir():
                raise in_the_way(above)


def in_the_way(path: Path, remedy: str = "choose another output=FOLDER") -> UserError:
    return UserError(
        f"{path} is in the way, and is kept: tagstruct did not write it, or it has changed since; "
        f"move it, or {remedy}"
    )


def sealed(text: str, comment: str) -> str:
    """`text` with a last line by which `is_sealed` can tell that nobody has edited it.

    `comment` is the file's syntax for one, such as `# {}`.
    """
    text = re.sub("\r\n?", "\n", text).removesuffix("\n") + "\n"
    return text + comment.format(_SEAL.format(zlib.crc32(text.encode(errors="replace")))) + "\n"


def is_sealed(path: Path, comment: str) -> bool:
    text = text_of(path)
    above_the_seal = text.removesuffix("\n").rpartition("\n")[0]
    return text == sealed(above_the_seal + "\n", comment)


def text_of(path: Path) -> str:
    """A file's text, for telling whose it is. Empty if it is no readable file of UTF-8."""
    try:
        return path.read_text("utf-8") if path.is_file() else ""
    except (OSError, UnicodeError):
        return ""


def remove_drafts(folder: Path, start: str) -> None:
    """Remove what a killed process left of the names that begin so. Nobody else may be writing those."""
    for draft in folder.glob(f".{glob.escape(start[:_LONGEST_STEM])}*{_DRAFT_MARK}*"):
        _remove(draft)


def settle_drafts() -> None:
    """For a process that is about to end without leaving its `with` blocks."""
    for draft in list(_open_drafts):
        draft.settle()


@contextmanager
def tidy_if_terminated() -> Iterator[None]:
    """In this block SIGTERM and SIGHUP end the process as they would have, but leave no draft.

    A signal that is ignored or handled already, as under `nohup` or submitit, is left so.
    """

    def end(number: int, frame: FrameType | None) -> None:
        settle_drafts()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    numbers = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():  # No other may set a handler.
        numbers = []
    for number in numbers:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _new_file(path: Path, like: Path) -> Iterator[BinaryIO]:
    """A file with the permissions of `like`, if that exists. It is on disk when the block ends."""
    with path.open("xb") as file:
        with suppress(OSError):  # There may be no such file, and some file systems have no permissions.
            shutil.copymode(like, path)
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's errors name no file, or a draft that the user has never heard of."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _DRAFT_MARK in str(error.filename)):
            error.filename = str(path)
        raise


def _remove_outdated(folder: Path, names: Iterable[str]) -> None:
    """Remove these files, and the folders that this leaves empty."""
    for name in names:
        path = Path(os.path.realpath(folder / name))
        if path != folder / name or folder not in path.parents:  # The names come from a file: trust none.
            continue
        with suppress(OSError):
            path.unlink()
            for above in path.relative_to(folder).parents[:-1]:
                (folder / above).rmdir()


def _remove(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open_drafts.clear)
