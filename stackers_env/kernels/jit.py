"""The `kernel` decorator: Numba, with our options and our disk cache."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numba.core.registry import CPUDispatcher

from stackers_env.kernels.cache import KernelCache
from stackers_env.kernels.inner import inner_type

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any
"""One element of a structured array. Kernels read and write its fields as attributes."""

as_int = cast(Callable[[Any], int], np.int64)
as_bool = cast(Callable[[Any], bool], np.bool_)
"""Numba compiles a kernel anew for each constant or narrow type passed to it. These prevent it."""

extending: Any = numba.extending  # it has no type annotations
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic

_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "boundscheck": None,
    "nogil": True,
    "forceinline": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


class _Kernel(CPUDispatcher):
    @cached_property
    def _numba_type_(self) -> Any:
        return inner_type(self.py_func, self._choose)

    def _choose(self, arguments: tuple[Any, ...]) -> Any:
        return self


class _Method(_Kernel):
    def _choose(self, arguments: tuple[Any, ...]) -> Any:
        return getattr(arguments[0].instance_class, self.py_func.__name__, self)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing and runs without the GIL.

    Reference counting is off: it would cost more than the work of most small kernels.
    """
    compiled: Any = _Kernel(function, targetoptions=dict(_OPTIONS))
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For the few helpers whose result Numba cannot return from a real call."""
    return cast(Function, numba.njit(inline="always")(function))


def method(function: Function) -> Function:
    """Lets kernels call `function(owner, ...)`, and get the owner's own kernel of that name.

    The owner is a `NamedTuple`. If it has no such kernel, it gets the function itself. The choice
    is made while compiling, so it costs nothing later.
    """
    return cast(Function, _Method(function, targetoptions=dict(_OPTIONS)))
