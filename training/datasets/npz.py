"""A dataset as one `.npz` file, which is never whole in memory."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy

from stackers_env.outputs import check_writable, replacing
from training.datasets.trajectories import Trajectory


class NpzWriter:
    """Each field of the steps becomes an array, and so does each of `facts`."""

    def __init__(self, path: Path, dtype: np.dtype[Any], facts: Mapping[str, Any]) -> None:
        check_writable(path)
        self.path, self._dtype, self._facts = path, dtype, facts
        self._spools: dict[str, IO[bytes]] = {}
        self._length = 0

    def add(self, trajectories: Sequence[Trajectory]) -> None:
        steps = np.concatenate([trajectory.steps for trajectory in trajectories])
        for name in self._dtype.names or ():
            if name not in self._spools:  # beside the file, as /tmp may be in memory
                self._spools[name] = TemporaryFile(dir=self.path.parent)  # noqa: SIM115
            self._spools[name].write(steps[name].tobytes())
        self._length += len(steps)

    def finish(self) -> None:
        with (
            replacing(self.path) as file,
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
