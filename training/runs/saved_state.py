"""Everything that resuming needs, kept twice over.

`trainer-N` files hold all but the replay window. The window is large and only grows at one end,
so each save adds one `samples-FIRST-END` file, and the trainer file lists those that it needs. Such
a file holds the games that gave those samples, which take much less room.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.runtime.archive import Arrays, DamagedFileError, Format
from stackers_env.io.outputs import UNFINISHED_SUFFIX, discard
from training.config import Config
from training.runs import migrations
from training.runs.metrics import read_rows

Span = tuple[int, int]

_TRAINER = Format("trainer-state", 4, migrations.TRAINER_HEADERS)
_SAMPLES = Format("samples", 3)
_TRAINER_FILES = f"trainer-{'[0-9]' * 10}.safetensors"
_SAMPLES_FILES = f"samples-{'[0-9]' * 12}-{'[0-9]' * 12}.safetensors"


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
    for name, values in fields.items() if len(records) else ():  # empty ones may not broadcast
        records[name] = values
    return records


class Snapshot(NamedTuple):
    arrays: Arrays
    header: dict[str, Any]


def _spans_of(snapshot: Snapshot) -> list[Span]:
    return [tuple(span) for span in snapshot.header["spans"]]


def _size(spans: list[Span]) -> int:
    return sum(end - first for first, end in spans)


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

    def save(self, snapshot: Snapshot, games: Arrays, window: Span) -> None:
        """`games` gave the samples since the last save. `window` spans those in use."""
        self._folder.mkdir(exist_ok=True)
        spans = list(self._spans)
        if self._window[1] < window[1]:
            spans.append((self._window[1], window[1]))
            _SAMPLES.write(self._samples_file(spans[-1]), games, {})
        while spans and _size(spans[1:]) >= window[1] - window[0]:
            del spans[0]
        header = snapshot.header | {"spans": spans, "window": window}
        numbers = [self._number + 1] if self._number else [1, 2]  # two copies from the start
        for number in numbers:
            _TRAINER.write(self._trainer_file(number), snapshot.arrays, header)

        needed = {self._trainer_file(number) for number in (self._number, *numbers)}
        needed |= {self._samples_file(span) for span in self._spans + spans}
        for pattern in (_TRAINER_FILES, _SAMPLES_FILES, f"*{UNFINISHED_SUFFIX}"):
            for path in set(self._folder.glob(pattern)) - needed:
                discard(path)
        self._number, self._spans, self._window = numbers[-1], spans, window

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
        read_metrics = partial(read_rows, self._folder.with_name("metrics.jsonl"))
        snapshot = Snapshot(*migrations.trainer_state(*states[self._number], read_metrics))
        self._spans = [span for span in _spans_of(snapshot) if span not in lost]
        self._window = tuple(snapshot.header["window"])
        if problems:
            warn(f"{'; '.join(problems)}. {self._what_was_lost(snapshot)}")
        return snapshot

    def _what_was_lost(self, snapshot: Snapshot) -> str:
        saved_at = f"the state saved after iteration {snapshot.header['progress']['iteration']}"
        if self._spans == _spans_of(snapshot):
            return f"Going on from {saved_at}: any work since then is lost, and is done again."
        start, end = self._window
        lost = end - start - _size([(max(first, start), last) for first, last in self._spans])
        return f"Going on from {saved_at}, with {lost:,} positions lost from the replay window."

    def pieces(self, config: Config, newest_first: bool = False) -> Iterator[Arrays]:
        """What each of the loaded state's `samples` files holds."""
        for span in sorted(self._spans, reverse=newest_first):
            yield migrations.replay_piece(_SAMPLES.read(self._samples_file(span))[0], config)
