"""A hash of everything that goes into a kernel's machine code.

Numba freezes the kernels and constants that a function names at the moment it compiles. So the hash
follows the live objects, not the source files: it sees any form of import, and patches too.
"""

import hashlib
import inspect
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

_LIBRARIES = ("builtins", "llvmlite", "math", "numba", "numpy", "operator")


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that some code may read."""
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in names_in(c))
    return [*code.co_names, *inner]


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


class Fingerprint:
    def __init__(self) -> None:
        self.functions: dict[FunctionType, str] = {}
        """Every function that was reached, with its own hash."""

    def of(self, value: Any) -> str:
        return hashlib.sha256(repr(self._describe(value)).encode()).hexdigest()

    def _describe(self, value: Any) -> object:
        match value:
            case Dispatcher():
                return self._function(value.py_func), self._describe(value.targetoptions)
            case _Intrinsic():
                return self._function(value._defn), _source_of(value._defn)
            case FunctionType() if not is_library(value.__module__):
                return self._function(value)
            case CodeType():
                return value.co_code, value.co_names, self._describe(value.co_consts)
            case np.ndarray():
                return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
            case types.BaseNamedTuple():
                kind: Any = value
                return self._describe([kind.instance_class, kind.types])
            case type() if not is_library(value.__module__):
                methods = {k: v for k, v in vars(value).items() if isinstance(v, Dispatcher)}
                return repr(value), getattr(value, "_fields", ()), self._describe(methods)
            case dict():
                return self._describe(sorted(value.items(), key=lambda item: repr(item[0])))
            case set() | frozenset():
                return sorted(map(repr, value))
            case tuple() | list():
                return [self._describe(item) for item in value]
            case FunctionType() | ModuleType():
                return value.__name__
        return value

    def _function(self, function: FunctionType) -> str:
        if function not in self.functions:
            self.functions[function] = ""  # it may call itself
            code, names = function.__code__, names_in(function.__code__)
            enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
            named = _values(function.__globals__, names, set())
            parts = [function.__module__, function.__qualname__, code, function.__defaults__]
            self.functions[function] = self.of([*parts, enclosed, named])
        return self.functions[function]


def _values(namespace: dict[str, Any], names: list[str], seen: set[ModuleType]) -> list[Any]:
    """What `names` stand for, in a namespace and in the modules that it names."""
    values = [namespace[name] for name in names if name in namespace]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        if module not in seen and not is_library(module.__name__):
            values += _values(vars(module), names, seen | {module})
    return values


def _source_of(function: FunctionType) -> str:
    """An intrinsic's module may also teach Numba types and operators, which no kernel names."""
    with suppress(OSError), open(inspect.getfile(function), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
