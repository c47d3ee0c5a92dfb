"""Machine code on disk, in one file for each fingerprint.

Numba's own cache misses changes to a function's callees, and fails on a damaged file.
"""

import os
import pickle
import sys
import uuid
import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar

import numba
from numba.core import caching, compiler, config, serialize
from platformdirs import user_cache_path

from stackers_env.kernels.fingerprint import Fingerprint


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("stackers"))


class KernelCache(caching.NullCache):
    """A file that is missing, damaged or cannot be written just means compiling again."""

    _compiled: ClassVar[dict[FunctionType, str]] = {}  # functions, with their first fingerprints
    _has_stale_code = False

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    @classmethod
    def _note_compiled(cls, fingerprints: dict[FunctionType, str]) -> None:
        """A function that is patched after it was compiled keeps its old machine code."""
        for function, fingerprint in fingerprints.items():
            has_changed = cls._compiled.setdefault(function, fingerprint) != fingerprint
            if has_changed and not cls._has_stale_code:
                cls._has_stale_code = True
                warnings.warn(
                    f"{function.__module__}.{function.__name__}, or something that it uses, "
                    "changed after it was compiled, so some kernels go on without the change. "
                    "Patch before the first search or move, in a new process.",
                    RuntimeWarning,
                    stacklevel=1,
                )

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        """`None` once a patch has come too late, as no fingerprint then fits the compiled code."""
        fingerprint = Fingerprint()
        compiler_in_use = [sys.version, numba.__version__, codegen.magic_tuple()]
        checks = bool(getattr(config, "BOUNDSCHECK", False))
        arguments = getattr(signature, "args", signature)
        key = fingerprint.of([self._kernel, arguments, compiler_in_use, checks])
        self._note_compiled(fingerprint.functions)
        if self._has_stale_code:
            return None
        return cache_folder() / f"{self._kernel.__name__.strip('<>')}-{key[:32]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self._path(sig, target_context.codegen())
        try:
            stored = zlib.decompress(path.read_bytes()) if path else None  # which checks its sum
        except (OSError, zlib.error):
            return None
        return stored and compiler.CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.codegen)
        if not path or cres.library.has_dynamic_globals:
            return
        unfinished = path.with_suffix(f".{uuid.uuid4().hex}")  # others may be compiling it too
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(zlib.compress(serialize.dumps(cres._reduce()), level=1))
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
