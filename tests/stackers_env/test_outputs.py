import os
import stat
import sys
from pathlib import Path

import pytest

from stackers_env.outputs import discard, write_atomically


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
