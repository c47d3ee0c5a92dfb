"""Users' code by name: `python:package.module:name`."""

import functools
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any

from stackers_env.errors import InputError, missing_extra

_NAME = re.compile(r"python:[\w.]+:[\w.<>]+")

# A spec that says `trust=on` runs whatever its checkpoint names, so it counts as code too.
_RUNS_CODE = re.compile(r"python:|engine:|trust\s*=", re.IGNORECASE)

_remembered: dict[str, Callable[..., Any]] = {}


class Reference(str):
    """The name of an object that was given in place of one, together with that object."""

    target: Callable[..., Any]


def reference_to(target: Callable[..., Any]) -> Reference:
    """A name with `<` in it, such as a lambda's, cannot be imported by another process."""
    module = getattr(target, "__module__", None) or "__main__"
    name = getattr(target, "__qualname__", f"<{type(target).__name__}>")
    found = functools.reduce(
        lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module)
    )
    if found != target and "<" not in name:
        name = f"<{name}>"
    reference = Reference(f"python:{module}:{name}")
    reference.target = target
    return reference


def code_name(*built_in: str) -> Callable[[object], str]:
    """Checks a setting that is one of `built_in`, a `python:` name, or the object itself."""

    def check(value: object) -> str:
        if callable(value):
            return reference_to(value)
        if isinstance(value, str) and (value in built_in or _NAME.fullmatch(value)):
            return value
        raise InputError(f"it must be {', '.join(built_in)} or python:module:name")

    return check


def _texts(settings: Iterable[object]) -> set[str]:
    values = (value if isinstance(value, list | tuple) else [value] for value in settings)
    return {item for items in values for item in items if isinstance(item, str)}


def require_trust(
    source: object, saved: Iterable[object], trust: bool, named: Iterable[object] = ()
) -> None:
    """Refuse the code among a file's `saved` settings, unless the caller `named` it too."""
    unknown = sorted(filter(_RUNS_CODE.search, _texts(saved) - _texts(named)))
    if unknown and not trust:
        raise InputError(
            f"{source} would run {' and '.join(map(repr, unknown))}. "
            "If you trust that code, add --trust, or in Python trust=True"
        )


def remember(*names: str) -> None:
    """Let this process open the checkpoints that name objects which cannot be imported."""
    _remembered.update((n, n.target) for n in names if isinstance(n, Reference) and "<" in n)


def import_callable(reference: str) -> Callable[..., Any]:
    if isinstance(reference, Reference):
        return reference.target
    if reference in _remembered:
        return _remembered[reference]
    name = reference.removeprefix("python:")
    if name.count(":") != 1:
        raise InputError(f"{reference!r} should look like python:package.module:name")
    if "<" in name:
        raise InputError(f"{reference} cannot be imported: give load_config that object again")
    if os.getcwd() not in sys.path:
        # `python -m` looks in the current folder; an installed command does not.
        sys.path.append(os.getcwd())
    try:
        found: Callable[..., Any] = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{reference} is not callable")
    return found


def with_users_folders(path: Iterable[str], package: str) -> list[str]:
    """A package's `__path__`, followed by the folders of its name that Python could import from."""
    folders = [os.path.abspath(os.path.join(entry, package)) for entry in (*sys.path, os.curdir)]
    return list(dict.fromkeys([*path, *filter(os.path.isdir, folders)]))


def require_extra(purpose: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise missing_extra(purpose, extra)
