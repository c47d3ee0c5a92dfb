"""One writer at a time, for a file or a folder.

The system's lock ends with its process. A disk that has none, as some NFS and Lustre mounts, gets a
lease: a file that names its holder, who keeps touching it. A dead holder's lease is free at once on
the same machine, and runs out on any other.
"""

from __future__ import annotations

import errno
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stackers_env.errors import InputError

if TYPE_CHECKING:
    from filelock import SoftFileLease

LEASE_SECONDS = 60
LOCK_FILES = (".lock", ".lease")
"""What a locked folder may hold, also after its writer was killed."""

_ENOTSUPP = 524  # the kernel's own number, which Cray's DVS lets through
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, _ENOTSUPP)
_READS = 5  # of a lease, before it counts as lost
_PATIENCE_SECONDS = 0.5  # clearing away a dead writer's file takes one try, and locking another
_leases: dict[Path, SoftFileLease] = {}


def locked(folder: Path, user: str) -> AbstractContextManager[None]:
    """Keep any other `user`, such as a trainer, out of a folder, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    lock, lease = (folder / name for name in LOCK_FILES)
    return _holding(folder, lock, lease, f"another {user} is already running in {folder}")


def locked_name(path: Path) -> AbstractContextManager[None]:
    """Keep other writers from `path`, which need not exist, by hidden files beside it."""
    lock, lease = (path.with_name(f".{path.name}{name}") for name in LOCK_FILES)
    return _holding(path, lock, lease, f"cannot write {path}: another job is writing it")


def check_still_held(path: Path) -> None:
    """A writer that was suspended for longer than its lease must not write over its successor."""
    for held, lease in list(_leases.items()):
        if path.resolve().is_relative_to(held) and _token_on_disk(lease, path) != lease.token:
            raise InputError(f"cannot write {path}: another job took over while this one stalled")


def _token_on_disk(lease: SoftFileLease, path: Path) -> str | None:
    """A network disk may fail a read now and then, as with ESTALE, which shows nothing."""
    for _ in range(_READS):
        if owner := lease.owner:
            return owner.token
        time.sleep(_PATIENCE_SECONDS / _READS)
    raise InputError(f"cannot write {path}: its lease {lease.lock_file} is gone or cannot be read")


@contextmanager
def _holding(path: Path, lock_file: Path, lease_file: Path, refusal: str) -> Iterator[None]:
    import filelock  # it is slow to import, and most users of the environments write nothing

    with ExitStack() as stack:
        try:
            lock = filelock.FileLock(lock_file, fallback_to_soft=False, thread_local=False)
            stack.enter_context(lock.acquire(_PATIENCE_SECONDS))
            needs_lease = lease_file.exists()  # another machine may see this disk without locks
        except filelock.Timeout:
            raise InputError(refusal) from None
        except (OSError, NotImplementedError) as error:
            if getattr(error, "errno", errno.ENOSYS) not in _NO_LOCKS:
                raise
            needs_lease = True
        # It goes while it is still locked, so that nobody can lock a file that has no name.
        stack.callback(_remove, lock_file)
        if needs_lease:
            stack.enter_context(_leasing(path.resolve(), lease_file, refusal))
        yield


@contextmanager
def _leasing(path: Path, lease_file: Path, refusal: str) -> Iterator[None]:
    import filelock

    lease = filelock.SoftFileLease(lease_file, lease_duration=LEASE_SECONDS, thread_local=False)
    patience = _PATIENCE_SECONDS
    with suppress(FileNotFoundError):
        if time.time() - lease_file.stat().st_mtime >= LEASE_SECONDS:
            patience += 2 * LEASE_SECONDS  # filelock 4 trusts no date, and watches a whole term
    try:
        lease.acquire(patience)
    except filelock.Timeout:
        raise InputError(f"{refusal}. If it was killed, try again in {LEASE_SECONDS} s") from None
    try:
        _leases[path] = lease
        yield
    finally:
        _leases.pop(path, None)
        lease.release()


def _remove(lock_file: Path) -> None:
    with suppress(OSError):  # Windows keeps an open file
        lock_file.unlink()
