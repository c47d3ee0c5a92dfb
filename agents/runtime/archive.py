"""Named arrays and a JSON header in a safetensors file, with a kind, a version and a checksum.

Checkpoints and a run's saved state are such files. Reading one never runs code.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from agents.runtime.machine import require_memory
from stackers_env.errors import InputError
from stackers_env.io.outputs import write_atomically

Arrays = dict[str, NDArray[Any]]


class DamagedFileError(InputError):
    """The file is not as we would have written it."""


class NewerFormatError(InputError):
    """The file may be whole, but a later release wrote it."""


class Format(NamedTuple):
    kind: str
    version: int
    migrations: Mapping[int, Callable[[Any], Any]] = {}
    """For an earlier version, what turns its header into that of the next."""

    def write(self, path: Path, arrays: Mapping[str, NDArray[Any]], header: object) -> None:
        write_atomically(path, self.encode(arrays, header))

    def encode(self, arrays: Mapping[str, NDArray[Any]], header: object) -> bytes:
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = json.dumps(header)
        metadata = {
            "format": f"stackers-{self.kind}",
            "format_version": str(self.version),
            "header": text,
            "crc32": checksum(arrays, text),
        }
        return safetensors.numpy.save(arrays, metadata)

    def read(self, path: Path) -> tuple[Arrays, Any]:
        with path.open("rb") as raw:
            start = raw.read(9)
        if len(start) == 9 and not start.endswith(b"{"):
            raise DamagedFileError(
                f"{path} is damaged, or not a Stackers {self.kind}: it is not in safetensors form"
            )
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                self._check_kind(path, metadata)
                require_memory(path.stat().st_size, str(path))
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, TypeError) as error:
            raise DamagedFileError(f"{path} is damaged or cut short ({error})") from None
        if metadata.get("crc32") != checksum(arrays, metadata.get("header", "")):
            raise DamagedFileError(f"{path} is damaged: its checksum does not match")
        header = json.loads(metadata["header"])
        for version, migrate in sorted(self.migrations.items()):
            header = migrate(header) if version >= int(metadata["format_version"]) else header
        return arrays, header

    def _check_kind(self, path: Path, metadata: dict[str, str]) -> None:
        if metadata.get("format") != f"stackers-{self.kind}":
            raise DamagedFileError(f"{path} is a safetensors file, but not a Stackers {self.kind}")
        version = metadata.get("format_version", "")
        if not version.isdecimal():
            raise DamagedFileError(f"{path} is damaged: it has no format version")
        if int(version) > self.version:
            raise NewerFormatError(
                f"{path} is from a newer release (format {version}; this one reads up to "
                f"{self.version}): upgrade Stackers"
            )


def read_header(path: Path) -> Any:
    """The header alone, as it was written. It is neither checked nor upgraded."""
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["header"])


def checksum(arrays: Mapping[str, NDArray[Any]], header: str = "") -> str:
    crc = zlib.crc32(header.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"
