"""Everything that resuming needs, kept twice over.

`trainer-N` files hold all but the replay window. The window is large and only grows at one end,
so each save adds one `samples-FIRST-END` file, and the trainer file lists those that it needs.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.archive import Arrays, DamagedFileError, Format
from stackers_env.files import UNFINISHED_SUFFIX
from training.games import SAMPLE, Samples
from training.replay import Replay

_TRAINER = Format("trainer-state", 1)
_SAMPLES = Format("samples", 1)

Span = tuple[int, int]


def pack(prefix: str, records: NDArray[np.void]) -> Arrays:
    """A structured array as one plain array for each field."""
    return {f"{prefix}/{name}": records[name] for name in records.dtype.names or ()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unpack(prefix: str, arrays: Arrays, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    fields = under(prefix, arrays)
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name, values in fields.items():
        records[name] = values
    return records


class Snapshot(NamedTuple):
    arrays: Arrays
    header: dict[str, Any]


class StateStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Of the state that was last read or written:
        self._number = 0
        self._spans: list[Span] = []
        self._window: Span = (0, 0)

    def _trainer_file(self, number: int) -> Path:
        return self._folder / f"trainer-{number:010}.safetensors"

    def _samples_file(self, span: Span) -> Path:
        return self._folder / f"samples-{span[0]:012}-{span[1]:012}.safetensors"

    def save(self, snapshot: Snapshot, replay: Replay) -> None:
        self._folder.mkdir(exist_ok=True)
        spans = [span for span in self._spans if span[1] > replay.start]
        first_new = max(self._window[1], replay.start)
        if first_new < replay.end:
            spans.append((first_new, replay.end))
            samples = replay.get(np.arange(first_new, replay.end))
            _SAMPLES.write(self._samples_file(spans[-1]), pack("samples", samples), {})
        window = (replay.start, replay.end)
        header = snapshot.header | {"spans": spans, "window": window}
        _TRAINER.write(self._trainer_file(self._number + 1), snapshot.arrays, header)

        needed = {self._trainer_file(self._number), self._trainer_file(self._number + 1)}
        needed |= {self._samples_file(span) for span in self._spans + spans}
        for pattern in ("trainer-*.safetensors", "samples-*.safetensors", f"*{UNFINISHED_SUFFIX}"):
            for path in set(self._folder.glob(pattern)) - needed:
                path.unlink()
        self._number, self._spans, self._window = self._number + 1, spans, window

    def load(self, warn: Callable[[str], None]) -> Snapshot | None:
        """The newest state that is whole; `None` if none was ever saved."""
        problems: list[str] = []
        for path in sorted(self._folder.glob("trainer-" + "[0-9]" * 10 + ".safetensors"))[::-1]:
            try:
                snapshot = Snapshot(*_TRAINER.read(path))
                self._spans = [tuple(span) for span in snapshot.header["spans"]]
                for span in self._spans:
                    _SAMPLES.read(self._samples_file(span))
            except (DamagedFileError, FileNotFoundError) as error:
                problems.append(str(error))
                continue
            if problems:
                warn(f"{problems[0]}. Going back to the state saved before it.")
            self._number = int(path.stem.removeprefix("trainer-"))
            self._window = tuple(snapshot.header["window"])
            return snapshot
        if problems:
            raise DamagedFileError(
                f"{problems[0]}, and no older state is whole. To go on from the newest checkpoint, "
                f"train in a new folder with --set start_from={self._folder.parent}"
            )
        return None

    def samples(self) -> Iterator[tuple[int, Samples]]:
        """The loaded state's replay window, in pieces, each with its first sample's number."""
        for span in self._spans:
            samples = unpack("samples", _SAMPLES.read(self._samples_file(span))[0], SAMPLE)
            first = max(span[0], self._window[0])
            yield first, samples[first - span[0] :]
