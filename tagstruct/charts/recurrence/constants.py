"""The global constants that rules read. If one changes, as in a notebook, they are listed again."""

import dis
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, cast

_CONSTANT = int, float, str, tuple, range, frozenset


def constants(methods: Iterable[Any]) -> tuple[tuple[FunctionType, ...], list[Any]]:
    """They and the functions of their own modules that they call; and the values that all of those read."""
    functions, values = [method for method in methods if isinstance(method, FunctionType)], []
    for function in functions:
        for value in map(function.__globals__.get, _names_read(function.__code__)):
            is_helper = isinstance(value, FunctionType) and value.__globals__ is function.__globals__
            if is_helper and value not in functions:
                functions.append(cast(FunctionType, value))
            elif isinstance(value, _CONSTANT):
                values.append(value)
    return tuple(functions), values


@lru_cache(1024)
def _names_read(code: CodeType) -> list[str]:
    steps = list(dis.get_instructions(code))
    written = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL" and step.argval not in written]
    inner = (value for value in code.co_consts if isinstance(value, CodeType))
    return names + [name for value in inner for name in _names_read(value)]
