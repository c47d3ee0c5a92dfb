"""The games behind the replay buffer's samples: what led to each position, and what came after."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, Array, Integers, State
from training.learning.games import Games
from training.learning.samples import Replayed, Samples, sample_dtype


class Part(NamedTuple):
    """Games that were added together."""

    actions: Array  # [games, plies]
    lengths: Integers
    games: Array  # of each sample
    plies: Array
    places: Array  # [games, plies + 1]: an index into the samples or, as `~index`, into `left_out`
    left_out: Samples  # obvious positions, and last ones


def split(games: Games, everything: Replayed) -> tuple[Samples, Part]:
    """The samples to learn from, and the rest of their games."""
    rows, plies, is_learned, samples = everything
    learned = np.flatnonzero(is_learned)
    others = np.flatnonzero(~is_learned & (plies >= games.headers["opening"][rows]))
    actions = games.grid("action")
    places = np.zeros((len(games), actions.shape[1] + 1), np.int32)
    places[rows[learned], plies[learned]] = np.arange(len(learned))
    places[rows[others], plies[others]] = ~np.arange(len(others))
    origins = rows[learned].astype(np.int32), plies[learned].astype(np.int32)
    return samples.take(learned), Part(
        actions, games.lengths, *origins, places, samples.take(others)
    )


class History:
    """It never changes, so a batch can still find its states after the buffer has moved on."""

    def __init__(self, game: AnyGame, parts: dict[int, Part] | None = None) -> None:
        """Each part is under the number of its first sample."""
        self._game, self._parts = game, parts or {}

    def with_part(self, first: int, part: Part) -> "History":
        return History(self._game, self._parts | {first: part})

    def since(self, start: int) -> "History":
        parts = self._parts.items()
        return History(self._game, {n: part for n, part in parts if n + len(part.games) > start})

    def after(self, numbers: Integers, step: int) -> tuple[Integers, Samples]:
        """The numbers of the positions `step` moves on, and the samples of those that are -1."""
        later, samples = np.full(len(numbers), -1), np.zeros(len(numbers), sample_dtype(self._game))
        for rows, first, games, plies in self._found(numbers, step):
            part = self._parts[first]
            is_out = (places := part.places[games, plies].astype(np.int64)) < 0
            later[rows[~is_out]] = first + places[~is_out]
            samples[rows[is_out]] = part.left_out[~places[is_out]]
        return later, samples[later < 0]

    def states(self, numbers: Integers, symmetries: Integers, step: int = 0) -> list[State]:
        """A turned state is reached by the turned moves."""
        game, lengths = self._game, np.zeros(len(numbers), np.int64)
        width = max((part.actions.shape[1] for part in self._parts.values()), default=0)
        actions = np.zeros((len(numbers), width), np.int64)
        for rows, first, games, plies in self._found(numbers, step):
            played = self._parts[first].actions[games]
            actions[rows, : played.shape[1]], lengths[rows] = played, plies
        actions = game.action_orders.argsort()[_reachable(game, symmetries)[:, None], actions]
        moves = [row[:length] for row, length in zip(actions.tolist(), lengths, strict=True)]
        return list(game.states(game.replay(actions, lengths)[1], moves))

    def _found(self, numbers: Integers, step: int) -> Iterator[tuple[Integers, int, Array, Array]]:
        """For each part: which of `numbers` it holds, its key, their games, and the later plies."""
        firsts = sorted(self._parts)
        indices = np.searchsorted(firsts, numbers, side="right") - 1
        if (indices < 0).any():
            raise InputError("an earlier release saved some of these positions without their games")
        for index in np.unique(indices):
            rows, first = np.flatnonzero(indices == index), firsts[index]
            part, samples = self._parts[first], numbers[rows] - first
            games = part.games[samples]
            yield rows, first, games, np.minimum(part.plies[samples] + step, part.lengths[games])


def _reachable(game: AnyGame, symmetries: Integers) -> Integers:
    """No moves lead to the images under a symmetry that changes the start."""
    count = len(game.action_orders)
    starts = game.observations(game.turned(game.packed(game.starts(count)), np.arange(count)))
    keeps_start = (starts == starts[0]).reshape(count, -1).all(axis=1)[symmetries]
    if not keeps_start.all():
        warnings.warn(
            f"some symmetries of {game} change its start, so those rows of batch.states are as "
            "they were played, and not turned",
            stacklevel=1,
        )
    return np.where(keeps_start, symmetries, 0)
