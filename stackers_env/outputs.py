"""How every output is written, so that none destroys what was there.

Claim a file that the user named before the work starts, and write it when the work is finished:

    RATING = json_with("a rating", "elo", "rungs")

    with claimed(path, RATING, spare=[openings]):
        rating = play()
        write_json(unfinished_name(path) if rating.interrupted else path, rating.to_json())

- `claimed` refuses a target that cannot be written, is an input, holds something of another `Kind`
  or has another writer. The thread that holds a claim may claim the file again as the same kind.
- `replacing`, `write_atomically` and `write_json` leave all of the old content or all of the new.
  They check nothing, so call them only under a claim, or in a folder held by `locks.locked`.
- Work that was cut short never goes to `path`. If it is worth keeping, it goes to
  `unfinished_name(path)`, and the user is told that name.
"""

import json
import os
import shutil
import sys
import threading
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from stackers_env.errors import InputError
from stackers_env.locks import check_still_held, locked_name

UNFINISHED_SUFFIX = ".partial"
"""Ends the name of a file while it is being written. What a crash leaves of one is worthless."""

_MAX_JSON_BYTES = 64 * 2**20
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


class Kind(NamedTuple):
    """What an output may replace. A name can mislead, so `matches` judges by content."""

    name: str
    """With its article, as in "a checkpoint"."""
    matches: Callable[[Path], bool]
    """Given a file that is not empty. A `ValueError`, and so an `InputError`, means no."""


_claims: dict[tuple[int, Path], Kind] = {}


def starting_with(name: str, start: bytes) -> Kind:
    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(start)) == start

    return Kind(name, matches)


def json_with(name: str, *keys: str) -> Kind:
    """One JSON object that has all of these keys."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            data = json.loads(file.read(_MAX_JSON_BYTES))
        return isinstance(data, dict) and data.keys() >= set(keys)

    return Kind(name, matches)


def npz_with(name: str, *keys: str, without: str = "") -> Kind:
    """A NumPy archive that has all of these arrays."""

    def matches(path: Path) -> bool:
        with zipfile.ZipFile(path) as archive:
            arrays = {member.removesuffix(".npy") for member in archive.namelist()}
        return arrays >= set(keys) and without not in arrays

    return Kind(name, matches)


@contextmanager
def claimed(path: Path | None, kind: Kind, spare: Iterable[object] = ()) -> Iterator[None]:
    """Be the one writer of `path`, if there is one. It must not be any of the paths in `spare`."""
    if path is None or is_stream(path):
        yield
        return
    target = _followed(path)
    claim = threading.get_ident(), Path(os.path.realpath(path))
    others = [Path(other).expanduser() for other in spare if isinstance(other, str | os.PathLike)]
    if _claims.get(claim, kind) != kind:
        raise InputError(f"cannot write {path}: it is also another output")
    with ExitStack() as stack:
        try:
            for other in [*others, None]:
                check_writable(target, other)
            if claim not in _claims:
                stack.enter_context(locked_name(target))
                _check_content(target, kind)
                _partial(target).unlink(missing_ok=True)  # it also finds a name that is too long
                _claims[claim] = kind
                stack.callback(_claims.pop, claim)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        yield


def is_stream(path: Path) -> bool:
    """A pipe, a terminal or /dev/stdout takes what it is given, and nothing in it is replaced."""
    if not os.path.exists(path) or os.path.isdir(path):
        return False
    return not path.is_file() or path.parent in _DESCRIPTOR_FOLDERS


def _partial(path: Path) -> Path:
    return path.with_name(path.name + UNFINISHED_SUFFIX)


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path


def _is_same_file(first: Path, second: Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return first.samefile(second)
    return os.path.normcase(os.path.abspath(first)) == os.path.normcase(os.path.abspath(second))


def check_writable(path: Path, spare: Path | None = None) -> None:
    """The part of a claim that needs no lock and no kind."""
    if spare and _is_same_file(path, spare):
        raise InputError(f"cannot write {path}: it is also an input, or another output")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if files := [parent for parent in path.parents if parent.is_file()]:
        raise InputError(f"cannot write {path}: {files[0]} is not a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def _check_content(path: Path, kind: Kind) -> None:
    if not path.exists() or path.stat().st_size == 0:
        return
    with suppress(ValueError, RecursionError, zipfile.BadZipFile):
        if kind.matches(path):
            return
    raise InputError(
        f"cannot write {path}: it exists and is not {kind.name}. Give another name, or delete it"
    )


def unfinished_marks() -> Iterator[str]:
    return (f"unfinished-{number}" if number > 1 else "unfinished" for number in count(1))


def unfinished_name(path: Path) -> Path:
    """A free name such as `games.unfinished.npz`, which the claim on `path` covers."""
    if is_stream(path):
        return path
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in unfinished_marks())
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Afterwards `path` holds all of its old content or all of the new."""
    if is_stream(path):
        # Opened again by name, a redirected /dev/stdout would write over what is printed.
        is_printed = os.path.samestat(path.stat(), os.fstat(1))
        sys.stdout.flush()
        with open(os.dup(1) if is_printed else path, "ab") as file:
            yield file
        return
    target = _followed(path)
    unfinished = _partial(target)
    check_still_held(target)
    with naming_errors(path):
        unfinished.unlink(missing_ok=True)  # if it is a link, what it points to is not ours
        try:
            with unfinished.open("xb") as file:
                with suppress(OSError):
                    shutil.copymode(target, unfinished)
                yield file
                file.flush()
                os.fsync(file.fileno())
            move_into_place(unfinished, target)
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """A failed write names no file, or one that the user has never heard of."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, data: object) -> None:
    write_atomically(path, (json.dumps(data, indent=2) + "\n").encode())


def move_into_place(source: Path, target: Path) -> None:
    """Give a finished file or folder its name."""
    check_still_held(target)
    for seconds in (0.05, 0.2, 0.5, 2, None):
        try:
            source.replace(target)
            break
        except PermissionError:  # on Windows, for as long as someone reads the target
            if seconds is None:
                raise
            time.sleep(seconds)
    # The new name survives a power cut only once the folder is synced, where a system can do that.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def discard(path: Path) -> None:
    """Delete a file that is no longer needed. On Windows, one that is open stays until later."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)
