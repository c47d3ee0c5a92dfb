"""The replay window, and the augmented batches drawn from it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.compiled.bits import NONE, Bits, bit, has, lowest, without_lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, pegs_of, playable, position_of, sensible_moves
from stackers_env.geometry import CELL_SYMMETRIES, PEGS
from training.learning.targets import SAMPLE, Samples

_SMALLEST_WINDOW = 20_000
_MOVED = np.array(CELL_SYMMETRIES)


class Minibatch(NamedTuple):
    """`loss.Batch` in NumPy, with its two boards still as they are stored."""

    discs: Discs
    allowed: NDArray[np.bool_]
    policy: NDArray[np.float32]
    outcome: NDArray[np.float32]
    final_discs: Discs
    moves_left: NDArray[np.float32]
    move: NDArray[np.int64]
    reply: NDArray[np.int64]


@kernel
def _moved(cells: Bits, symmetry: int) -> Bits:
    image = NONE
    while cells:
        image |= bit(_MOVED[symmetry, lowest(cells)])
        cells = without_lowest(cells)
    return image


@kernel
def _fill(
    samples: Samples, symmetries: NDArray[np.int64], knowledge: bool, batch: Minibatch
) -> None:
    for row in range(len(samples)):
        sample, symmetry = samples[row], symmetries[row]
        position = position_of(_moved(sample.discs[0], symmetry), _moved(sample.discs[1], symmetry))
        batch.discs[row, 0], batch.discs[row, 1] = position.me, position.you
        allowed = pegs_of(sensible_moves(position) if knowledge else playable(position))
        total = 0
        for peg in range(PEGS):
            total += sample.policy[peg]
        for peg in range(PEGS):
            batch.allowed[row, peg] = has(allowed, peg)
            batch.policy[row, _MOVED[symmetry, peg]] = sample.policy[peg] / max(total, 1)
        # The search has no estimate for ties, so a tie gets all that its value allows.
        is_tie = sample.outcome == 0 or sample.proved_tie or sample.value == 0
        tie = 1 - abs(sample.value) if is_tie else 0.0
        batch.outcome[row, 0] = (1 - tie + sample.value) / 2
        batch.outcome[row, 1] = tie
        batch.outcome[row, 2] = (1 - tie - sample.value) / 2

        batch.moves_left[row] = left = sample.moves_left
        batch.move[row] = _MOVED[symmetry, sample.next_moves[0]] if left >= 1 else -1
        batch.reply[row] = _MOVED[symmetry, sample.next_moves[1]] if left >= 2 else -1
        for side in range(2):
            batch.final_discs[row, side] = _moved(sample.final_discs[side], symmetry)


def make_batch(samples: Samples, symmetries: NDArray[np.int64], knowledge: bool) -> Minibatch:
    size = len(samples)
    batch = Minibatch(
        np.empty((size, 2), np.uint64),
        np.empty((size, PEGS), np.bool_),
        np.empty((size, PEGS), np.float32),
        np.empty((size, 3), np.float32),
        np.empty((size, 2), np.uint64),
        np.empty(size, np.float32),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
    )
    _fill(samples, symmetries, knowledge, batch)
    return batch


class Replay:
    """A ring of the newest samples. Samples are numbered from the start of the run."""

    def __init__(self, capacity: int, share: float, dtype: np.dtype[np.void] = SAMPLE) -> None:
        self._ring = np.zeros(capacity, dtype)
        self._share = share
        self.start = 0
        self.end = 0

    def __len__(self) -> int:
        return self.end - self.start

    def add(self, samples: Samples) -> None:
        """Early data is poor, so the window grows as a share of all samples, up to the ring."""
        self._put(self.end, samples)
        self.end += len(samples)
        size = min(
            max(int(self.end * self._share), min(self.end, _SMALLEST_WINDOW)), len(self._ring)
        )
        self.start = max(self.start, self.end - size)

    def restore(self, end: int, pieces: Iterable[tuple[int, Samples]]) -> None:
        self.start = self.end = end
        for first, samples in pieces:
            self._put(first, samples)
            self.start = max(min(self.start, first), end - len(self._ring))

    def _put(self, first: int, samples: Samples) -> None:
        kept = slice(-len(self._ring), None)
        self._ring[np.arange(first, first + len(samples))[kept] % len(self._ring)] = samples[kept]

    def get(self, numbers: NDArray[np.int64]) -> Samples:
        return self._ring.take(numbers % len(self._ring))

    def sample(self, size: int, rng: np.random.Generator) -> Samples:
        return self.get(rng.integers(self.start, self.end, size))

    def draw(self, size: int, knowledge: bool, rng: np.random.Generator) -> Minibatch:
        """A batch of Stackers samples."""
        return make_batch(self.sample(size, rng), rng.integers(8, size=size), knowledge)
