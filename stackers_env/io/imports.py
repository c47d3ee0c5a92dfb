"""Users' code by name, `python:package.module:name`, and whether this call may run it.

A name runs only as a `Reference`. The caller's own words become one through `own`. A name from a
saved file is plain text, and `allowed` refuses it unless the call under way named it too, or has
`trust`. So code that forgets to ask gets a refusal, and never a stranger's program.
"""

import functools
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, NamedTuple

from stackers_env.errors import InputError, missing_extra

_NAME = re.compile(r"python:[\w.]+:[\w.<>]+")

# A spec that says `trust=on` runs whatever its checkpoint names, so it counts as code too.
_RUNS_CODE = re.compile(r"python:|engine:|trust\s*=", re.IGNORECASE)

_remembered: dict[str, Callable[..., Any]] = {}


class Reference(str):
    """Text that names code, which the caller has allowed to run."""

    target: Callable[..., Any] | None = None
    """The object itself, if it was given in place of a name."""


class _Allowance(NamedTuple):
    trust: bool = False
    named: tuple[Reference, ...] = ()


_NOTHING = _Allowance()
_allowance = ContextVar("allowance", default=_NOTHING)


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


def _is_unchecked_code(value: object) -> bool:
    return (
        type(value) is not Reference and isinstance(value, str) and bool(_RUNS_CODE.search(value))
    )


def own(value: Any) -> Any:
    """A setting that the caller gave, or a list of them, so any code that it names may run."""
    if isinstance(value, list):
        return [*map(own, value)]
    return Reference(value) if _is_unchecked_code(value) else value


@contextmanager
def allowing(named: Iterable[object] = (), trust: bool | None = None) -> Iterator[None]:
    """Let saved files run the references among `named` or, with `trust`, any code.

    A public function passes its own `trust`, and so inherits nothing from whatever called it.
    Without one, this adds to what the call under way allows.
    """
    before = _allowance.get() if trust is None else _Allowance(trust)
    values = (item for value in named for item in (value if isinstance(value, list) else [value]))
    references = (value for value in values if isinstance(value, Reference))
    token = _allowance.set(before._replace(named=(*references, *before.named)))
    try:
        yield
    finally:
        _allowance.reset(token)


def allowed(value: Any, source: object = "a saved file") -> Any:
    """As `own`, for a setting from `source`. It refuses code that this call has not allowed."""
    if isinstance(value, list):
        return [allowed(item, source) for item in value]
    if not _is_unchecked_code(value):
        return value
    trust, named = _allowance.get()
    if value in named:
        return named[named.index(value)]  # which may bring its object
    if trust:
        return Reference(value)
    raise InputError(
        f"{source} would run {value!r}. "
        "If you trust that code, add --trust, or in Python trust=True"
    )


def remember(*names: str) -> None:
    """Let this process open the checkpoints that name objects which cannot be imported."""
    for name in names:
        if isinstance(name, Reference) and name.target and "<" in name:
            _remembered[name] = name.target


def import_callable(name: str) -> Callable[..., Any]:
    reference: Reference = allowed(name)
    if reference.target:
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
