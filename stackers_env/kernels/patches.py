"""A patch to a kernel, or to one of its constants, either takes effect or gives a warning."""

import sys
import warnings
from types import FunctionType, ModuleType

from numba.core.dispatcher import Dispatcher

from stackers_env.kernels.fingerprint import names_in

_PACKAGES = ("stackers_env", "agents", "training")

_watched: set[ModuleType] = set()
_frozen: dict[FunctionType, str] = {}  # the functions in compiled code, with their fingerprints
_late_patches: set[str] = set()


class _WatchedModule(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        old = vars(self).get(name, value)
        # Callers import a kernel by name, so each holds a reference of its own.
        for module in _watched if isinstance(old, Dispatcher) else [self]:
            if old is not value and vars(module).get(name) is old:
                vars(module)[name] = value
                readers = (f for f in list(_frozen) if f.__globals__ is vars(module))
                if any(name in names_in(function.__code__) for function in readers):
                    _warn(f"{self.__name__}.{name}")
        super().__setattr__(name, value)


def _warn(name: str) -> None:
    _late_patches.add(name)
    warnings.warn(
        f"{name} changed after it was compiled, so some kernels go on without the change. "
        "Patch before the first search or move, in a new process.",
        RuntimeWarning,
        stacklevel=3,
    )


def watch(module_name: str) -> None:
    module = sys.modules.get(module_name)
    if type(module) is ModuleType and module_name.partition(".")[0] in _PACKAGES:
        module.__class__ = _WatchedModule
        _watched.add(module)


def freeze(fingerprints: dict[FunctionType, str]) -> bool:
    """Note that these functions are being compiled. False if any patch has come too late."""
    for function, fingerprint in fingerprints.items():
        if _frozen.setdefault(function, fingerprint) != fingerprint and not _late_patches:
            _warn(f"{function.__module__}.{function.__name__}, or something that it uses,")
    return not _late_patches
