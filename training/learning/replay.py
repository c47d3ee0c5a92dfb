"""The window of recent samples, from which batches are drawn."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from training.learning.samples import Samples

_SMALLEST_WINDOW = 20_000


class Replay:
    """A ring of the newest samples. Samples are numbered from the start of the run."""

    def __init__(self, capacity: int, share: float, dtype: np.dtype[np.void]) -> None:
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
