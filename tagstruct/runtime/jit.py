"""How every CPU kernel is compiled, and kept on disk."""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# Every fast-math flag but those that assume finite values: -inf is our zero.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}

_IMPORT = re.compile(r"^from (tagstruct[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ABOVE_THE_PACKAGE = Path(__file__).parents[2]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, without the GIL, and keep the result on disk."""
    dispatcher = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # No cache folder is writable.
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CompiledFiles(self.cache_path, function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first import all of its compiler, which takes a fifth of a second."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _CompiledFiles(IndexDataCacheFile):
    """One kernel's files, each named by its source code, its arguments' types and its processor.

    Numba's own store watches only the kernel's file, and not the files that it calls into. It also numbers
    its files through an index with no lock, so two processes at once can leave each other's code.
    """

    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        source = Path(inspect.getfile(function))
        self.stem = f"{source.stem}.{function.__name__}-"
        self.version = f"{self.stem}{_source_digest(source)}-"
        super().__init__(folder, self.stem, source_stamp=None)

    def load(self, key: Any) -> Any:
        try:
            return self._load_data(self._file_name(key))
        except OSError:
            return None

    def save(self, key: Any, compiled: Any) -> None:
        self._save_data(self._file_name(key), compiled)
        for path in Path(self._cache_path).glob(f"{self.stem}*.nb[ci]"):
            if not path.name.startswith(self.version):
                path.unlink(missing_ok=True)

    def _file_name(self, key: Any) -> str:
        signature, processor, _ = key
        return f"{self.version}{_digest(signature, processor, numba.__version__, sys.version)}.nbc"


@cache
def _source_digest(source: Path) -> str:
    """Of a file, and of every file of the package that it imports, directly or not."""
    sources, waiting = set[Path](), {source}
    while waiting:
        sources |= waiting
        waiting = {imported for path in waiting for imported in _imports(path)} - sources
    return _digest(*sorted(map(_text, sources)))


@cache
def _imports(source: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(_text(source)):
        path = _ABOVE_THE_PACKAGE.joinpath(*module.split("."))
        if path.is_dir():  # A name is then one of its modules, or else is from its `__init__.py`.
            for name in re.findall(r"\w+", names):
                homes = path / f"{name}.py", path / name / "__init__.py", path / "__init__.py"
                found.append(next(filter(Path.is_file, homes)))
        else:
            found.append(path.with_suffix(".py"))
    return found


@cache
def _text(source: Path) -> str:
    return source.read_text("utf-8")


def _digest(*things: object) -> str:
    return hashlib.blake2b(repr(things).encode(), digest_size=8).hexdigest()
