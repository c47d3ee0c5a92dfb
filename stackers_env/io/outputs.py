"""How every output is written, so that none destroys what was there.

Claim a file that the user named before the work starts, and write it when the work is finished:

    with claimed(path, spare=[openings]):
        rating = play()
        write_output(unfinished_name(path) if rating.interrupted else path, as_json(rating))

- `claimed` refuses a target that cannot be written, is an input, has a checkpoint's name or has
  another writer. The thread that holds a claim may claim the file again.
- `write_output` is for finished work. Whatever had the name moves to `NAME.1.EXT`.
- `write_atomically` simply replaces a file: a picture, a report, or one in a folder that we hold.
- Work that was cut short never goes to `path`. If it is worth keeping, it goes to
  `unfinished_name(path)`, and the user is told that name.
"""

import json
import os
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from stackers_env.errors import InputError
from stackers_env.io.locks import check_still_held, locked_name

UNFINISHED_SUFFIX = ".partial"
"""Ends the name of a file while it is being written. What a crash leaves of one is worthless."""

_CHECKPOINT_SUFFIX = ".safetensors"
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


_claims: set[tuple[int, Path]] = set()


@contextmanager
def claimed(
    path: Path | None, spare: Iterable[object] = (), is_checkpoint: bool = False
) -> Iterator[None]:
    """Be the one writer of `path`, if there is one. It must not be any of the paths in `spare`."""
    if path is None or is_stream(path):
        yield
        return
    target = _followed(path)
    claim = threading.get_ident(), Path(os.path.realpath(path))
    others = [Path(other).expanduser() for other in spare if isinstance(other, str | os.PathLike)]
    with ExitStack() as stack:
        try:
            for other in [*others, None]:
                check_writable(target, other)
            if claim not in _claims:
                if _CHECKPOINT_SUFFIX in (path.suffix.lower(), target.suffix) and not is_checkpoint:
                    raise InputError(f"cannot write {path}: that is a name for a checkpoint")
                stack.enter_context(locked_name(target))
                _partial(target).unlink(missing_ok=True)  # it also finds a name that is too long
                _claims.add(claim)
                stack.callback(_claims.remove, claim)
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
    """The part of a claim that needs no lock."""
    if spare and _is_same_file(path, spare):
        raise InputError(f"cannot write {path}: it is also an input, or another output")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if files := [parent for parent in path.parents if parent.is_file()]:
        raise InputError(f"cannot write {path}: {files[0]} is not a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


def _free_name(path: Path, marks: Iterable[object]) -> Path:
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not os.path.lexists(name))


def _move_aside(path: Path) -> None:
    if path.exists() and path.stat().st_size:  # an empty file only holds the name, as mktemp's does
        move_into_place(path, aside := _free_name(path, count(1)))
        warnings.warn(f"the earlier {path} is now {aside}", stacklevel=1)


def unfinished_marks() -> Iterator[str]:
    return (f"unfinished-{number}" if number > 1 else "unfinished" for number in count(1))


def unfinished_name(path: Path) -> Path:
    """A free name such as `games.unfinished.npz`, which the claim on `path` covers."""
    return path if is_stream(path) else _free_name(path, unfinished_marks())


@contextmanager
def replacing(path: Path, keeps_old: bool = False) -> Iterator[BinaryIO]:
    """A file to write, which takes the name `path` once it is whole."""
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
            if keeps_old:
                _move_aside(target)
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


def write_output(path: Path, data: bytes) -> None:
    with claimed(path), replacing(path, keeps_old=True) as file:
        file.write(data)


def as_json(data: object) -> bytes:
    return (json.dumps(data, indent=2) + "\n").encode()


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
