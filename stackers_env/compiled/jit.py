"""The `kernel` decorator: Numba, with a disk cache that notices edits to callees."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
import numpy as np
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any
"""One element of a structured array. Kernels read and write its fields as attributes."""

as_int = cast(Callable[[Any], int], np.int64)
as_bool = cast(Callable[[Any], bool], np.bool_)
"""Numba compiles a kernel anew for each constant or narrow type passed to it. These prevent it."""

extending: Any = numba.extending  # it has no type annotations
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic

_numba: Any = numba  # its stubs lack the settings and options used below
_SOURCE_ROOT = Path(__file__).parents[2]
_PROJECT_IMPORT = re.compile(rb"^from ((?:stackers_env|agents|training)\.[\w.]+) import", re.M)


@cache
def _fingerprint(source: Path) -> str:
    """A hash of a file and of every file of this project that it imports, however deeply."""
    text = source.read_bytes() if source.is_file() else b""
    digest = hashlib.sha256(text)
    for module in _PROJECT_IMPORT.findall(text):
        imported = _SOURCE_ROOT.joinpath(*module.decode().split(".")).with_suffix(".py")
        digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()[:16]


@cache
def _cache_folder(source: Path) -> Path | None:
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("stackers"))
    folder = root / (_fingerprint(source) + ("-checked" if _numba.config.BOUNDSCHECK else ""))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing and runs without the GIL.

    Reference counting is off: it would cost more than the work of most small kernels.
    """
    compiled = _numba.njit(
        nogil=True,
        forceinline=True,
        error_model="numpy",
        fastmath={"contract", "reassoc", "nsz", "arcp"},
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)
    folder = _cache_folder(Path(function.__code__.co_filename))
    if folder and not _numba.config.DISABLE_JIT:
        users_setting, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            _numba.config.CACHE_DIR = users_setting
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For the few helpers whose result Numba cannot return from a real call."""
    return cast(Function, numba.njit(inline="always")(function))
