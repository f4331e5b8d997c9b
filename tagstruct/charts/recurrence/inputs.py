"""What rules read besides their object. If any of it changes, as in a notebook, they are listed again."""

import dis
import gc
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from tagstruct.runtime.libraries import LIBRARIES

_HOLDERS = dict, list, tuple, set, frozenset, partial, MethodType, SimpleNamespace


def inputs_of(methods: Iterable[Any]) -> tuple[tuple[FunctionType, ...], list[Any]]:
    """They and the functions that they call, outside other libraries; and the values that those read."""
    functions = [function for function in map(_function, methods) if function]
    values = []
    for caller in functions:
        for value in _read_by(caller):
            if not _function(value):
                values.append(value)
            for called in _functions_in(value):
                if called not in functions and _is_followed(called, caller):
                    functions.append(called)
    return tuple(functions), values


def _functions_in(value: Any) -> Iterator[FunctionType]:
    """Itself, or else the functions that it holds at any depth, and the methods of the objects there."""
    held, seen = [value], set()
    for one in held:
        if isinstance(one, str | int | float) or id(one) in seen:
            continue
        seen.add(id(one))
        if function := _function(one):
            yield function
        elif isinstance(one, type):
            if not _is_installed(one):
                yield from filter(None, map(_function, vars(one).values()))
        elif not isinstance(one, ModuleType):
            held += type(one).__mro__
            if isinstance(one, _HOLDERS) or not _is_installed(type(one)):
                held += gc.get_referents(one)


def _is_installed(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return kind.__module__ in sys.builtin_module_names or file.startswith(LIBRARIES)


def _function(value: Any) -> FunctionType | None:
    inner = value.fget if isinstance(value, property) else value
    inner = inspect.unwrap(inner) if callable(inner) or isinstance(inner, classmethod) else inner  # type: ignore[arg-type]
    return inner if isinstance(inner, FunctionType) else None


def _is_followed(called: FunctionType, caller: FunctionType) -> bool:
    return called.__globals__ is caller.__globals__ or not called.__code__.co_filename.startswith(LIBRARIES)


def _read_by(function: FunctionType) -> list[Any]:
    """Its globals, defaults and closure. A module or a class stands for the attributes that it names."""
    global_names, attributes = _names(function.__code__)
    found = [*map(function.__globals__.get, global_names), *(function.__defaults__ or ())]
    found += (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not bound yet.
            found.append(cell.cell_contents)
    values, opened = [], set()
    for value in found:
        if not isinstance(value, ModuleType | type):
            values.append(value)
        elif value not in opened:
            opened.add(value)
            namespaces = map(vars, value.__mro__ if isinstance(value, type) else [value])
            found += [names[name] for names in namespaces for name in attributes if name in names]
    return values


@lru_cache(1024)
def _names(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that it reads, and every name that it has."""
    global_names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    names = list(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            global_names += _names(inner)[0]
            names += _names(inner)[1]
    return global_names, names
