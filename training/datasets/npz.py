"""A dataset as one `.npz` file, which is never whole in memory."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy

from stackers_env.io.outputs import claimed, replacing, unfinished_name
from training.datasets.trajectories import Trajectory

FORMAT_VERSION = 1


@contextmanager
def npz_writer(
    path: Path, dtype: np.dtype[Any], facts: Mapping[str, Any]
) -> Iterator["_NpzWriter"]:
    """Each field of the steps becomes an array, and so does each of `facts`."""
    with claimed(path), ExitStack() as stack:
        spools: dict[str, IO[bytes]] = {
            # The columns are spooled beside the output, because /tmp may be in memory.
            name: stack.enter_context(TemporaryFile(buffering=0, dir=path.parent))
            for name in dtype.names or ()
        }
        yield _NpzWriter(path, dtype, {"format_version": FORMAT_VERSION, **facts}, spools)


class _NpzWriter:
    def __init__(
        self,
        path: Path,
        dtype: np.dtype[Any],
        facts: Mapping[str, Any],
        spools: Mapping[str, IO[bytes]],
    ) -> None:
        self.path, self._dtype, self._facts, self._spools = path, dtype, facts, spools
        self._length = 0

    def add(self, trajectories: Sequence[Trajectory]) -> None:
        steps = np.concatenate([trajectory.steps for trajectory in trajectories])
        self._drop_torn_rows()
        for name, spool in self._spools.items():
            data = steps[name].tobytes()
            while data:
                data = data[spool.write(data) :]
        self._length += len(steps)

    def _drop_torn_rows(self) -> None:
        """A write that failed leaves some fields longer than others."""
        for name, spool in self._spools.items():
            spool.seek(self._length * self._dtype[name].itemsize)
            spool.truncate()

    def finish(self, is_complete: bool) -> Path:
        self._drop_torn_rows()
        path = self.path if is_complete else unfinished_name(self.path)
        with (
            replacing(path, keeps_old=True) as file,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zipped,
        ):
            for name, value in self._facts.items():
                with zipped.open(f"{name}.npy", "w") as member:
                    npy.write_array(member, np.asarray(value), allow_pickle=False)
            for name, spool in self._spools.items():
                kind = self._dtype[name]
                header = npy.header_data_from_array_1_0(np.zeros(0, kind.base))
                with spool, zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(
                        member, header | {"shape": (self._length, *kind.shape)}
                    )
                    spool.seek(0)
                    shutil.copyfileobj(spool, member)
        return path
