"""The window of recent samples, from which batches are drawn."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.errors import InputError
from stackers_env.games.interface import Integers
from training.config import Config
from training.learning.games import Games
from training.learning.samples import Minibatch, Samples, make_batch, sample_dtype, samples_from

_SMALLEST_WINDOW = 20_000
_BLOCK = 64  # weights that share one running total


class ReplayBuffer:
    """The newest positions of self-play. They are numbered as they come, from `start` to `end`."""

    def __init__(self, config: Config) -> None:
        self.start = self.end = 0
        self.rng = np.random.default_rng([config.seed, 0])
        self._config, self._game = config, config.game.load()
        self._ring = np.zeros(config.learning.window, sample_dtype(self._game))
        self._weights: _Weights | None = None  # until there are some, all count alike

    def __len__(self) -> int:
        return self.end - self.start

    def add(self, games: Games) -> Integers:
        """Take the positions that there is something to learn from, and return their numbers.

        Early games are poor, so the window is only the newest `learning.window_share` of all.
        """
        samples, oldest = self.samples_from(games), self.start
        numbers = np.arange(self.end, self.end + len(samples))
        self._put(self.end, samples)
        self.end += len(samples)
        share = int(self.end * self._config.learning.window_share)
        size = min(max(share, min(self.end, _SMALLEST_WINDOW)), len(self._ring))
        self.start = max(self.start, self.end - size)
        if self._weights:
            self._weights.set(np.arange(oldest, self.start) % len(self._ring), 0.0)
            self.set_weights(numbers, 1.0)
        return numbers

    def sample(self, size: int | None = None) -> Minibatch:
        """By default `learning.batch_size` positions. Each is turned by a random symmetry."""
        size = size or self._config.learning.batch_size
        if not len(self):
            raise InputError("the replay buffer is empty: add some finished games first")
        if self._weights:
            slots = self._weights.draw(size, self.rng)
            numbers = self.start + (slots - self.start) % len(self._ring)
        else:
            numbers = self.rng.integers(self.start, self.end, size)
        symmetries = self.rng.integers(len(self._game.action_orders), size=size)
        return make_batch(self._game, self.get(numbers), symmetries)._replace(numbers=numbers)

    def set_weights(self, numbers: ArrayLike, weights: ArrayLike) -> None:
        """From now on, draw these positions in proportion to their weights. Any other's is 1.

        `numbers` are from `add`, or a batch's. Those that have left the window are passed over.
        """
        numbers, weights = np.asarray(numbers, np.int64), np.asarray(weights, np.float64)
        if (
            weights.shape not in ((), numbers.shape)
            or not (weights >= 0).all()
            or np.isinf(weights).any()
        ):
            raise InputError("give one weight, or one for each number: finite, and not negative")
        if not self._weights:
            self._weights = _Weights(len(self._ring))
            self._weights.set(np.arange(self.start, self.end) % len(self._ring), 1.0)
        is_held = (self.start <= numbers) & (numbers < self.end)
        weights = np.broadcast_to(weights, numbers.shape)
        self._weights.set(numbers[is_held] % len(self._ring), weights[is_held])

    def samples_from(self, games: Games) -> Samples:
        config = self._config
        return samples_from(self._game, games, config.learning.result_weight, config.knowledge)

    def restore(self, start: int, end: int, newest_first: Iterable[Samples]) -> None:
        """If a piece was lost, the older ones move up to close the gap."""
        self.start = self.end = end
        for samples in newest_first:
            room = min(self.start - start, len(self._ring) - len(self), len(samples))
            self.start -= room
            self._put(self.start, samples[len(samples) - room :])

    def _put(self, first: int, samples: Samples) -> None:
        kept = slice(-len(self._ring), None)
        self._ring[np.arange(first, first + len(samples))[kept] % len(self._ring)] = samples[kept]

    def get(self, numbers: Integers) -> Samples:
        return self._ring.take(numbers % len(self._ring))


class _Weights:
    """A sum tree of two levels: a draw picks a block by its total, and then a slot in the block."""

    def __init__(self, slots: int) -> None:
        self._blocks = np.zeros((-(-slots // _BLOCK), _BLOCK), np.float32)
        self._totals = np.zeros(len(self._blocks))
        self._used = 0  # blocks

    def set(self, slots: Integers, weights: float | NDArray[np.float64]) -> None:
        self._blocks.reshape(-1)[slots] = weights
        blocks = np.unique(slots // _BLOCK)
        self._totals[blocks] = self._blocks[blocks].sum(axis=1)
        self._used = max(self._used, blocks.max(initial=-1) + 1)

    def draw(self, size: int, rng: np.random.Generator) -> Integers:
        ends = self._totals[: self._used].cumsum()
        if not 0 < ends[-1] < np.inf:
            raise InputError("the weights in the replay buffer should add up to a number above 0")
        # Each fraction is above 0 and at most 1, so nothing of weight 0 is ever drawn.
        of_all, of_block = 1 - rng.random((2, size))
        blocks = ends.searchsorted(np.sort(of_all) * ends[-1])
        sums = self._blocks[blocks].cumsum(axis=1)
        lanes = (sums >= (of_block * sums[:, -1])[:, None]).argmax(axis=1)
        return np.asarray(blocks * _BLOCK + lanes)
