"""The window of recent samples, from which batches are drawn."""

import warnings
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.errors import InputError
from stackers_env.games.interface import Array, Integers, State
from training.config import Config
from training.evaluation.entrants import whole_number
from training.learning.batch import Batch
from training.learning.games import Games, in_parts
from training.learning.history import History, Part, split
from training.learning.records import GivenGame, as_games
from training.learning.samples import ALL_TIE, Samples, make_batch, replayed, sample_dtype

_SMALLEST_WINDOW = 20_000
_ROUNDING = 0.01  # what a value or a chance may be off by, as in bfloat16
_BLOCK = 64  # weights that share one running total


class ReplayBuffer:
    """The newest positions of self-play. They are numbered as they come, from `start` to `end`."""

    def __init__(self, config: Config) -> None:
        self.start = self.end = 0
        self.rng = np.random.default_rng([config.seed, 0])
        self._config, self._game = config, config.game.load()
        self._ring = np.zeros(config.learning.window, sample_dtype(self._game))
        self._weights: _Weights | None = None  # until there are some, all count alike
        self._history = History(self._game)

    def __len__(self) -> int:
        return self.end - self.start

    def add(self, games: Games | Iterable[GivenGame]) -> Integers:
        """Take the positions that there is something to learn from, and return their numbers.

        `games` are from self-play, or a list of such games, of records, or of move lists. Early
        games are poor, so the window is only the newest `learning.window_share` of all positions.
        """
        (samples, part), oldest = self._split(as_games(self._game, games)), self.start
        numbers = np.arange(self.end, self.end + len(samples))
        self._put(self.end, samples)
        self.end += len(samples)
        share = int(self.end * self._config.learning.window_share)
        size = min(max(share, min(self.end, _SMALLEST_WINDOW)), len(self._ring))
        self.start = max(self.start, self.end - size)
        self._history = self._history.with_part(self.end - len(samples), part).since(self.start)
        if size < len(samples) and not isinstance(games, Games):
            warnings.warn(
                f"the window holds only the last {size:,} of these {len(samples):,} positions. "
                "Set learning.window_share = 1, and learning.window large enough",
                stacklevel=2,
            )
        if self._weights:
            self._weights.set(np.arange(oldest, self.start) % len(self._ring), 0.0)
            self.set_weights(numbers, 1.0)
        return numbers

    def sample(self, size: int | None = None, steps: int = 1) -> Batch:
        """By default `learning.batch_size` positions. Each is turned by a random symmetry.

        With more `steps`, the batch's `later` has the `steps - 1` that follow, turned alike.
        """
        size = whole_number("size", size or self._config.learning.batch_size, 1, 10**9)
        steps = whole_number("steps", steps, 1, 10**4)
        if not len(self):
            raise InputError("the replay buffer is empty: add some finished games first")
        if self._weights:
            slots = self._weights.draw(size, self.rng)
            numbers = self.start + (slots - self.start) % len(self._ring)
        else:
            numbers = self.rng.integers(self.start, self.end, size)
        symmetries = self.rng.integers(len(self._game.action_orders), size=size)
        batch, *later = (self._batch(numbers, symmetries, step) for step in range(steps))
        batch.later = later
        return batch

    def _batch(self, starts: Integers, symmetries: Integers, step: int) -> Batch:
        """Of the positions that are `step` moves after those numbered `starts`."""
        numbers, left_out = self._history.after(starts, step) if step else (starts, None)
        samples = self.get(numbers)
        if left_out is not None:
            samples[numbers < 0] = left_out
        batch = make_batch(self._game, samples, symmetries)
        batch.numbers = numbers.copy()
        batch.states = partial(self._history.states, starts, symmetries, step)
        return batch

    def states(self, numbers: ArrayLike) -> list[State]:
        """The states of these positions, as they were played. All must be in the window."""
        numbers = _checked_numbers(numbers)
        if not self._holds(numbers).all():
            raise InputError(f"the window holds only positions {self.start} to {self.end - 1}")
        return self._history.states(numbers, np.zeros_like(numbers))

    def set_targets(
        self, numbers: ArrayLike, policy: ArrayLike | None = None, outcome: ArrayLike | None = None
    ) -> None:
        """New targets for these positions, as `states` gives them and not as a batch turns them.

        `policy` is `[n, actions]`; its share of moves that are not allowed is dropped. `outcome` is
        `[n, 3]` chances, or `[n]` values. Positions that have left the window are passed over.
        """
        numbers = _checked_numbers(numbers)
        samples, is_held = self.get(numbers), self._holds(numbers)
        if policy is not None:
            allowed = np.unpackbits(samples["allowed"], axis=1, count=self._game.actions)
            samples["policy"] = in_parts(self._game, policy, len(numbers), allowed)
        if outcome is not None:
            _set_outcomes(samples, np.asarray(outcome, np.float64))
        self._ring[numbers[is_held] % len(self._ring)] = samples[is_held]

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
        is_held = self._holds(numbers)
        weights = np.broadcast_to(weights, numbers.shape)
        self._weights.set(numbers[is_held] % len(self._ring), weights[is_held])

    def _holds(self, numbers: Integers) -> Array:
        return (self.start <= numbers) & (numbers < self.end)

    def _split(self, games: Games) -> tuple[Samples, Part]:
        if np.any(np.abs(games.moves["value"]) > 1 + _ROUNDING):
            raise InputError("a game's values should be from -1 to 1, or NaN")
        weight, knowledge = self._config.learning.result_weight, self._config.knowledge
        return split(games, replayed(self._game, games, weight, knowledge))

    def restore(self, start: int, end: int, newest_first: Iterable[Games | Samples]) -> None:
        """If a piece was lost, the older ones move up to close the gap."""
        self.start = self.end = end
        self._history = History(self._game)
        for piece in newest_first:
            samples, part = self._split(piece) if isinstance(piece, Games) else (piece, None)
            room = min(self.start - start, len(self._ring) - len(self), len(samples))
            if part and room:
                self._history = self._history.with_part(self.start - len(samples), part)
            self.start -= room
            self._put(self.start, samples[len(samples) - room :])

    def _put(self, first: int, samples: Samples) -> None:
        kept = slice(-len(self._ring), None)
        self._ring[np.arange(first, first + len(samples))[kept] % len(self._ring)] = samples[kept]

    def get(self, numbers: Integers) -> Samples:
        return self._ring.take(numbers % len(self._ring))


def _checked_numbers(given: ArrayLike) -> Integers:
    numbers = np.asarray(given)
    if numbers.ndim != 1 or (len(numbers) and numbers.dtype.kind not in "iu"):
        raise InputError("numbers should be a list of whole numbers, as `add` gives")
    return numbers.astype(np.int64)


def _set_outcomes(samples: Samples, given: NDArray[np.float64]) -> None:
    """Values alone say nothing of ties, which then keep their share."""
    size = len(samples)
    if given.shape == (size,) and (np.abs(given) <= 1 + _ROUNDING).all():
        samples["value"] = given.clip(-1, 1)
        return
    are_chances = given.shape == (size, 3) and (given >= -_ROUNDING).all()
    if not are_chances or not np.allclose(given.sum(axis=1), 1, _ROUNDING):
        raise InputError(
            f"outcome should be [{size}, 3] chances that add up to 1, "
            f"or [{size}] values from -1 to 1"
        )
    win, tie, loss = given.clip(0).T / given.clip(0).sum(axis=1)
    samples["value"] = win - loss
    samples["tie"] = np.rint(ALL_TIE * tie / (tie + 2 * np.minimum(win, loss) + 1e-30))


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
