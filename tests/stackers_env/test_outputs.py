import errno
import os
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from commandline import ROOT

from stackers_env import InputError
from stackers_env.io import locks
from stackers_env.io.locks import locked
from stackers_env.io.outputs import (
    claimed,
    discard,
    replacing,
    write_atomically,
    write_output,
)

HOLDER = """
import fcntl, socket, sys
from pathlib import Path
from stackers_env.io import locks

def flock(*_):
    raise OSError(int(sys.argv[2]), "no locks here")

if int(sys.argv[2]):
    fcntl.flock = flock
socket.gethostname = lambda: sys.argv[3]
locks.LEASE_SECONDS = int(sys.argv[4])
print("ready", flush=True)
input()
with locks.locked(Path(sys.argv[1]), "trainer"):
    print("held", flush=True)
    input()
"""

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs flock, or links")


def without_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, "no locks here")

    if number:
        monkeypatch.setattr("fcntl.flock", flock)


@contextmanager
def holder(folder, number, host=None):
    """A process that tries for the lock once it is sent a line."""
    arguments = folder, number, host or socket.gethostname(), locks.LEASE_SECONDS
    command = [sys.executable, "-c", HOLDER, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, text=True, bufsize=1, **pipes) as process:
        try:
            assert "ready\n" in process.stdout
            yield process
        finally:
            process.kill()


def take(process):
    print(file=process.stdin)
    assert process.stdout.readline() == "held\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a folder")
def test_the_file_is_synced_before_its_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, syncs = tmp_path / "a", []

    def note(descriptor):
        syncs.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.exists()))

    monkeypatch.setattr(os, "fsync", note)
    write_atomically(path, b"new")
    assert syncs == [(False, False), (True, True)]


def test_a_file_that_is_open_on_windows_is_replaced_or_deleted_later(tmp_path, monkeypatch):
    def refusing(action, times):
        refusals = iter(range(times))

        def attempt(*arguments, **options):
            if next(refusals, None) is not None:
                raise PermissionError(13, "The file is being used by another process")
            return action(*arguments, **options)

        return attempt

    monkeypatch.setattr(Path, "replace", refusing(Path.replace, 2))
    write_atomically(path := tmp_path / "a", b"new")
    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink, 1))
    discard(path)
    assert path.read_bytes() == b"new"
    discard(path)
    assert not path.exists()


def test_finished_work_moves_aside_and_the_writer_says_so(tmp_path):
    write_output(path := tmp_path / "a.json", b"first")
    for number, data in enumerate((b"second", b"third"), 1):
        with pytest.warns(UserWarning, match=rf"is now .*a\.{number}\.json"):
            write_output(path, data)
    held = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert held == {"a.1.json": b"first", "a.2.json": b"second", "a.json": b"third"}


@on_unix
def test_an_output_keeps_its_links_and_its_mode(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_output(link, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert sorted(os.listdir(tmp_path)) == ["a", "link"]


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_bytes()) == (["a"], b"old")


@pytest.mark.parametrize(
    "name", ["", "file/a", "input", "a.SafeTensors", "a" * 248, "a" * 300], ids=len
)
def test_a_bad_target_is_refused_before_the_work(tmp_path, name):
    (tmp_path / "file").touch()
    spare = [None, 6, tmp_path / "input"]
    with pytest.raises(InputError, match="cannot write"), claimed(tmp_path / name, spare):
        pytest.fail("the work started")


def test_a_claim_is_its_threads_own(tmp_path):
    with claimed(tmp_path / "a"), ThreadPoolExecutor() as threads:
        write_output(tmp_path / "a", b"ours")
        with pytest.raises(InputError, match="another job"):
            threads.submit(write_output, tmp_path / "a", b"theirs").result()


@on_unix
@pytest.mark.parametrize("number", [0, errno.ENOSYS, errno.ENOLCK, 524])
def test_one_of_many_writers_gets_in_and_a_killed_one_blocks_nobody(tmp_path, monkeypatch, number):
    without_flock(monkeypatch, number)
    with holder(tmp_path, number) as first, holder(tmp_path, number) as second:
        for process in (first, second):
            print(file=process.stdin)
        assert sorted(process.stdout.readline() for process in (first, second)) == ["", "held\n"]
        with pytest.raises(InputError, match="another trainer"), locked(tmp_path, "trainer"):
            pass
    with locked(tmp_path, "trainer"):
        pass
    assert os.listdir(tmp_path) == []


@on_unix
def test_the_lease_of_another_machine_is_kept_until_it_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2)
    with holder(tmp_path, errno.ENOSYS, host="elsewhere") as process:
        take(process)
    os.utime(tmp_path / ".lease", (0, 2**31 - 1))  # fresh, however slowly this test runs
    with pytest.raises(InputError, match="try again"), locked(tmp_path, "trainer"):
        pass
    os.utime(tmp_path / ".lease", (0, 0))
    with locked(tmp_path, "trainer"):
        pass


@on_unix
def test_a_writer_that_has_lost_its_lease_writes_no_more(tmp_path, monkeypatch):
    without_flock(monkeypatch, errno.ENOSYS)
    with holder(tmp_path, errno.ENOSYS) as successor, locked(tmp_path, "trainer"):
        write_atomically(tmp_path / "a", b"old")
        (tmp_path / ".lease").unlink()  # as when it has run out
        take(successor)
        with pytest.raises(InputError, match="took over"):
            write_atomically(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"old"


@on_unix
def test_one_failed_read_of_a_lease_is_no_takeover(tmp_path, monkeypatch):
    without_flock(monkeypatch, 524)
    failures, real_open = [OSError(errno.ESTALE, "Stale file handle")], os.open

    def flaky_open(path, *arguments, **options):
        if str(path).endswith(".lease") and failures:
            raise failures.pop()
        return real_open(path, *arguments, **options)

    with locked(tmp_path, "trainer"):
        monkeypatch.setattr(os, "open", flaky_open)
        write_atomically(tmp_path / "a", b"new")
    assert ((tmp_path / "a").read_bytes(), failures) == (b"new", [])


@on_unix
def test_standard_output_takes_a_result_after_what_was_printed(tmp_path):
    code = "from stackers_env.io.outputs import *\n"
    code += "print(1); write_output(Path('/dev/stdout'), as_json(2)); print(3)"
    with (tmp_path / "a").open("w") as file:
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, stdout=file, check=True)
    assert (tmp_path / "a").read_text().split()[-3:] == ["1", "2", "3"]
