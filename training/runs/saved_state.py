"""Everything that resuming needs, kept twice over.

`trainer-N` files hold all but the replay window. The window is large and only grows at one end,
so each save adds one `samples-FIRST-END` file, and the trainer file lists those that it needs.
"""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agents.runtime.archive import Arrays, DamagedFileError, Format
from stackers_env.games.interface import AnyGame
from stackers_env.outputs import UNFINISHED_SUFFIX, discard
from training.runs import migrations

Span = tuple[int, int]
Records = NDArray[np.void]


_TRAINER = Format("trainer-state", 3, migrations.TRAINER_STATE)
_SAMPLES = Format("samples", 3)
_TRAINER_FILES = f"trainer-{'[0-9]' * 10}.safetensors"
_SAMPLES_FILES = f"samples-{'[0-9]' * 12}-{'[0-9]' * 12}.safetensors"


class Window(Protocol):
    """The samples numbered from `start` up to `end`."""

    start: int
    end: int

    def get(self, numbers: NDArray[np.int64]) -> Records: ...


def pack(prefix: str, records: NDArray[np.void]) -> Arrays:
    """A structured array as one plain array for each field."""
    return {f"{prefix}/{name}": records[name] for name in records.dtype.names or ()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unpack(fields: Arrays, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name, values in fields.items() if len(records) else ():  # none have no shape to go by
        records[name] = values
    return records


class Snapshot(NamedTuple):
    arrays: Arrays
    header: dict[str, Any]


def _spans_of(snapshot: Snapshot) -> list[Span]:
    return [tuple(span) for span in snapshot.header["spans"]]


class StateStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Of the state that was last read or written:
        self._number = 0
        self._spans: list[Span] = []
        self._window: Span = (0, 0)
        self._has_gaps = False

    def _trainer_file(self, number: int) -> Path:
        return self._folder / f"trainer-{number:010}.safetensors"

    def _samples_file(self, span: Span) -> Path:
        return self._folder / f"samples-{span[0]:012}-{span[1]:012}.safetensors"

    def save(self, snapshot: Snapshot, replay: Window) -> None:
        self._folder.mkdir(exist_ok=True)
        spans = [span for span in self._spans if span[1] > replay.start and not self._has_gaps]
        first_new = spans[-1][1] if spans else replay.start
        if first_new < replay.end:
            spans.append((first_new, replay.end))
            samples = replay.get(np.arange(first_new, replay.end))
            _SAMPLES.write(self._samples_file(spans[-1]), pack("samples", samples), {})
        window = (replay.start, replay.end)
        header = snapshot.header | {"spans": spans, "window": window}
        numbers = [self._number + 1] if self._number else [1, 2]  # two copies from the start
        for number in numbers:
            _TRAINER.write(self._trainer_file(number), snapshot.arrays, header)

        needed = {self._trainer_file(number) for number in (self._number, *numbers)}
        needed |= {self._samples_file(span) for span in self._spans + spans}
        for pattern in (_TRAINER_FILES, _SAMPLES_FILES, f"*{UNFINISHED_SUFFIX}"):
            for path in set(self._folder.glob(pattern)) - needed:
                discard(path)
        self._number, self._spans, self._window, self._has_gaps = numbers[-1], spans, window, False

    def load(self, warn: Callable[[str], object] = warnings.warn) -> Snapshot | None:
        """The newest state that is whole, or else the newest without its damaged samples.

        `None` if no state was ever saved.
        """
        problems: list[str] = []

        def read(kind: Format, path: Path) -> Snapshot | None:
            try:
                return Snapshot(*kind.read(path))
            except DamagedFileError as error:
                problems.append(str(error))
            except FileNotFoundError:
                problems.append(f"{path} is missing")
            return None

        paths = sorted(self._folder.glob(_TRAINER_FILES), reverse=True)
        numbers = [int(path.stem.removeprefix("trainer-")) for path in paths]
        states = {n: s for n in numbers if (s := read(_TRAINER, self._trainer_file(n)))}
        if not states:
            if not problems:
                return None
            raise DamagedFileError(
                f"{problems[0]}, and no older state is whole. To go on from the newest checkpoint, "
                f"train in a new folder with --set start_from={self._folder.parent}"
            )
        if len(numbers) == 1 and numbers != [1]:
            problems.append(f"one of the two trainer files in {self._folder} is missing")
        spans = sorted({span for state in states.values() for span in _spans_of(state)})
        lost = {span for span in spans if not read(_SAMPLES, self._samples_file(span))}
        self._number = min(states, key=lambda n: not lost.isdisjoint(_spans_of(states[n])))
        snapshot = states[self._number]
        self._spans = [span for span in _spans_of(snapshot) if span not in lost]
        self._window = tuple(snapshot.header["window"])
        self._has_gaps = self._spans != _spans_of(snapshot)
        if problems:
            warn(f"{'; '.join(problems)}. {self._what_was_lost(snapshot)}")
        return snapshot

    def _what_was_lost(self, snapshot: Snapshot) -> str:
        saved_at = f"the state saved after iteration {snapshot.header['progress']['iteration']}"
        if not self._has_gaps:
            return f"Going on from {saved_at}: any work since then is lost, and is done again."
        lost = self._window[1] - self._window[0] - self._size
        return f"Going on from {saved_at}, with {lost:,} positions lost from the replay window."

    @property
    def _size(self) -> int:
        return sum(end - max(first, self._window[0]) for first, end in self._spans)

    def samples(
        self, dtype: np.dtype[np.void], game: AnyGame, knowledge: bool
    ) -> Iterator[tuple[int, Records]]:
        """The loaded state's replay window, in pieces, each with its first sample's number.

        Where a piece was lost, the older ones move up to close the gap.
        """
        number = self._window[1] - self._size
        for span in self._spans:
            fields = under("samples", _SAMPLES.read(self._samples_file(span))[0])
            samples = unpack(migrations.samples(fields, game, knowledge), dtype)
            piece = samples[max(0, self._window[0] - span[0]) :]
            yield number, piece
            number += len(piece)
