"""Finished stages and checkpoints, filed by the content of all that went into them.

Resuming and cheap sweeps are this one mechanism: a job finds what an earlier one left under the same key.
"""

import ast
import hashlib
import inspect
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import platformdirs
import torch
from filelock import FileLock, Timeout

import tagstruct
from tagstruct.errors import UserError
from tagstruct.runtime import writing
from tagstruct.runtime.libraries import LIBRARIES

log = logging.getLogger(__name__)

State = dict[str, Any]

_ENTRY_NAME = re.compile(r"(?P<key>[0-9a-f]{32})(\.[^.]+)*\.pt")


def fingerprint(*things: object) -> str:
    """A digest of settings and data. A class counts with the text of its file and those of its bases."""
    return hashlib.blake2b(repr(_plain(things)).encode(), digest_size=16).hexdigest()


def _plain(thing: Any) -> object:
    if isinstance(thing, torch.Tensor):
        return hashlib.blake2b(thing.cpu().contiguous().numpy().data).hexdigest()
    if isinstance(thing, partial):
        return _plain((thing.func, thing.args, thing.keywords))
    if inspect.isclass(thing) or inspect.isfunction(thing):
        return thing.__module__, thing.__qualname__, list(map(_source, getattr(thing, "__mro__", [thing])))
    if is_dataclass(thing):
        return [_plain(getattr(thing, field.name)) for field in fields(thing)]
    if isinstance(thing, Mapping):
        return [(key, _plain(value)) for key, value in thing.items()]
    return [_plain(item) for item in thing] if isinstance(thing, list | tuple) else thing


@cache
def _source(thing: Any) -> bytes | None:
    """A digest of its file and helpers. An edit during a sweep changes nothing, so they are read once."""
    if thing.__module__ == "builtins":
        return None
    try:
        files = [Path(inspect.getfile(thing))]
        for file in files:
            files += [helper for helper in _helpers(file) if helper not in files]
        return hashlib.blake2b(b"".join(map(Path.read_bytes, files)), digest_size=16).digest()
    except (OSError, TypeError):  # It was typed at a prompt, so no other process has the same.
        return os.urandom(16)


def _helpers(file: Path) -> Iterator[Path]:
    """The user's own files that one of them imports."""
    if not _is_users(file):
        return
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from sorted(file.parents[node.level - 1].rglob("*.py"))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            start = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in (*start, *(".".join([*map(str, start), alias.name]) for alias in node.names)):
                imported = getattr(sys.modules.get(str(name)), "__file__", None)
                if imported and _is_users(Path(imported)):
                    yield Path(imported)


def _is_users(file: Path) -> bool:
    libraries = [*LIBRARIES, *tagstruct.__path__]
    return file.suffix == ".py" and not any(map(file.is_relative_to, libraries))


@cache
def code_version() -> str:
    sources = sorted(Path(tagstruct.__file__).parent.rglob("*.py"))
    return fingerprint(torch.__version__, [source.read_bytes() for source in sources])


@dataclass(frozen=True)
class Entry:
    """One state on disk, or nowhere if `path` is None. A reader finds it whole or not at all."""

    path: Path | None = None

    def part(self, name: str) -> "Entry":
        """A checkpoint on the way to this entry."""
        return Entry(self.path and self.path.with_suffix(f".{name}.pt"))

    def read(self, mmap: bool = False) -> State | None:
        if self.path is None:
            return None
        try:
            with suppress(PermissionError):  # In a shared folder, the file may be another user's.
                os.utime(self.path)
            return torch.load(self.path, "cpu", weights_only=True, mmap=mmap)
        except FileNotFoundError:
            return None
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            log.warning("%s is damaged, so its work is done again", self.path)
            return None

    def write(self, state: State) -> None:
        if self.path is None:
            return
        try:
            with writing.replacing(self.path) as file:
                torch.save(state, file)
        except (OSError, RuntimeError) as error:  # Torch reports a failed write as the latter.
            raise UserError(
                f"could not write a checkpoint to {self.path.parent}; is the disk full? "
                "Free some space, and the same command continues from the last one."
            ) from error


@dataclass(frozen=True)
class Cache:
    """A folder that jobs may share, or None to keep nothing. When full, the least recently used goes."""

    folder: Path | None = None
    gigabytes: float = 10.0

    @staticmethod
    def named(folder: str | None) -> "Cache":
        """By the value of the config's key `cache`."""
        if folder == "default":
            return Cache(platformdirs.user_cache_path("tagstruct") / "stages")
        return Cache(Path(folder).expanduser() if folder else None)

    def mapped(self, key: str, make: Callable[[], State]) -> State:
        """The state under `key`. Its tensors stay on disk, and the system reads pages as they are used."""
        return self.fetch(key, lambda _: make(), mmap=True)[0]

    def fetch(self, key: str, compute: Callable[[Entry], State], mmap: bool = False) -> tuple[State, bool]:
        """The state under `key`, and whether it was there. Of jobs that need it at once, one computes it."""
        if self.folder is None:
            return compute(Entry()), False
        entry = Entry(self.folder / f"{key}.pt")
        try:
            held = self._lock(key, timeout=0)
        except Timeout:
            log.info("waiting for another job, which is training the same stage")
            held = self._lock(key)
        with held:
            writing.remove_drafts(self.folder, key)
            if (state := entry.read(mmap)) is not None:
                return state, True
            if any(self.folder.glob(f"{key}.*.pt")):
                log.info("going on from a checkpoint")
            entry.write(state := compute(entry))
            if mmap:
                state = entry.read(mmap) or state
            for checkpoint in self.folder.glob(f"{key}.*.pt"):
                checkpoint.unlink()
            self._evict(self.folder)
        return state, False

    def _lock(self, key: str, timeout: float = -1) -> AbstractContextManager[object]:
        """Only `FileLock` may make the lock's file: without `flock`, that the file exists is the lock."""
        assert self.folder
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            return FileLock(self.folder / f"{key}.lock").acquire(timeout)
        except Timeout:  # This is an OSError too.
            raise
        except OSError as error:
            raise UserError(f"{self.folder}: {error.strerror}; set cache=FOLDER, or cache=null") from error

    def _evict(self, folder: Path) -> None:
        entries = []
        for path in folder.iterdir():
            if name := _ENTRY_NAME.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    entries.append((path.stat().st_mtime, path.stat().st_size, name["key"], path))
        total = 0
        for _, size, key, path in sorted(entries, reverse=True):
            total += size
            if total > self.gigabytes * 1e9:
                with suppress(Timeout), self._lock(key, timeout=0):
                    path.unlink(missing_ok=True)
                    writing.remove_drafts(folder, key)
