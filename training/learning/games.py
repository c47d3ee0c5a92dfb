"""Whole games of self-play, with what the search made of each move."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.runtime.archive import Arrays
from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, Array, Flags, Integers
from training.config.schema import SELF
from training.runs.saved_state import pack, under, unpack

Records = NDArray[np.void]

BOTH_SEATS = 2
_FEW_ACTIONS = 32  # among which 255 parts are enough to share out a policy

HEADER = np.dtype(
    [
        ("length", "<u2"),
        ("opening", "<u2"),  # how many of the first moves were given
        ("opponent", "<u2"),  # an index into `selfplay.opponents`
        ("seat", "i1"),  # the learner's, or `BOTH_SEATS`
        ("result", "i1"),  # 1, 0 or -1 for the first player
    ]
)


def policy_dtype(game: AnyGame) -> np.dtype[np.unsignedinteger]:
    """A probability is stored as a whole number of parts of this type's largest."""
    return np.dtype("u1" if game.actions <= _FEW_ACTIONS else "<u2")


def in_parts(game: AnyGame, policies: ArrayLike, size: int, allowed: ArrayLike = True) -> Array:
    """A user's policies, checked, as they are stored. A row need not add up to 1."""
    shares, dtype = np.asarray(policies, np.float64), policy_dtype(game)
    if shares.shape != (size, game.actions) or not (np.isfinite(shares) & (shares >= 0)).all():
        raise InputError(f"policies should be [{size}, {game.actions}], finite and not negative")
    shares = np.where(allowed, shares, 0)
    largest = shares.max(axis=1, keepdims=True, initial=1e-30)
    return np.asarray(np.rint(shares / largest * np.iinfo(dtype).max), dtype)


def move_dtype(game: AnyGame) -> np.dtype[np.void]:
    fields = [
        ("value", "<f4"),  # the search's, for the mover; NaN if the learner did not search
        ("action", np.min_scalar_type(game.actions)),
        ("proved", "?"),
        ("policy", policy_dtype(game), (game.actions,)),  # zeros where there is nothing to learn
    ]
    return np.dtype(fields, align=True)


class PlayedGame(NamedTuple):
    """One game of `n` moves. An edit of `values` or `proved` changes the `Games` that gave it."""

    moves: list[int]
    policies: NDArray[np.float32]
    """`[n, actions]`. A row is all zeros for an opening move, an opponent's, or a proved loss."""
    values: NDArray[np.float32]
    """`[n]`: the search's value for the mover, or NaN where the learner did not search."""
    result: int
    """1, 0 or -1 for the first player."""
    opening: int
    """How many of the first moves were given."""
    opponent: int
    """An index into `selfplay.opponents`."""
    seat: int | None
    """The learner's, or `None` where it played both."""
    proved: Flags
    """`[n]`: where the value is exact, so that it is the target whatever the result."""


@dataclass(frozen=True)
class Games:
    """Some games. Iterate over them for `PlayedGame`s, or index them by a mask or by numbers."""

    headers: Records
    moves: Records
    """Those of the first game, then those of the second, and so on."""

    @classmethod
    def joined(cls, game: AnyGame, parts: Iterable["Games"] = ()) -> Self:
        parts, move = list(parts), move_dtype(game)
        return cls(
            np.concatenate([np.zeros(0, HEADER), *(part.headers for part in parts)]),
            np.concatenate([np.zeros(0, move), *(part.moves for part in parts)], dtype=move),
        )

    @classmethod
    def from_grid(cls, headers: Records, grid: Records) -> Self:
        """`grid[game, ply]` has room for the longest."""
        return cls(headers.copy(), grid[_is_played(headers, grid.shape[1])])

    def grid(self, field: str | None = None) -> Array:
        """The inverse of `from_grid`, for the moves or for one of their fields."""
        moves, longest = self.moves[field] if field else self.moves, self.lengths.max(initial=0)
        grid = np.zeros((len(self), longest), moves.dtype)
        grid[_is_played(self.headers, longest)] = moves
        return grid

    @property
    def lengths(self) -> Integers:
        return self.headers["length"].astype(np.int64)

    def __len__(self) -> int:
        return len(self.headers)

    def __getitem__(self, index: slice | Array | list[int]) -> Self:
        return self.from_grid(self.headers[index], self.grid()[index])

    def __iter__(self) -> Iterator[PlayedGame]:
        for header, end in zip(self.headers.tolist(), self.lengths.cumsum(), strict=True):
            length, opening, opponent, seat, result = header
            moves = self.moves[end - length : end]
            policies = moves["policy"].astype(np.float32)
            policies /= np.maximum(policies.sum(axis=1, keepdims=True), 1)
            policies.flags.writeable = False  # it is a copy, so an edit would be lost
            facts = result, opening, opponent, None if seat == BOTH_SEATS else seat
            yield PlayedGame(
                moves["action"].tolist(), policies, moves["value"], *facts, moves["proved"]
            )

    def to_arrays(self) -> Arrays:
        """For files. Of the policies, only the parts that are not zero take up room."""
        arrays = pack("headers", self.headers) | pack("moves", self.moves)
        policies = np.ascontiguousarray(arrays.pop("moves/policy"))
        is_kept = policies > 0
        return arrays | {"policy_places": np.packbits(is_kept), "policy_parts": policies[is_kept]}


def stored_games(game: AnyGame, arrays: Arrays) -> Games:
    """The inverse of `to_arrays`."""
    moves = unpack(under("moves", arrays), move_dtype(game))
    is_kept = np.unpackbits(arrays["policy_places"], count=moves["policy"].size).view(bool)
    moves["policy"][is_kept.reshape(-1, game.actions)] = arrays["policy_parts"]
    return Games(unpack(under("headers", arrays), HEADER), moves)


def game_metrics(game: AnyGame, games: Games, opponents: Sequence[str]) -> dict[str, float]:
    """How long the games were, and how they ended."""
    if not len(games):
        return {}
    headers, results = games.headers, games.headers["result"]
    metrics = {
        "game_length": float(headers["length"].mean()),
        "first_player_score": float(results.mean() + 1) / 2,
        "tie_share": float((results == 0).mean()),
        "cut_off_share": _count_cut_off(game, games) / len(games),
    }
    names = np.array(opponents)[headers["opponent"] % len(opponents)]
    learners_results = np.where(headers["seat"] == 1, -results, results)
    for name in sorted(set(names.tolist()) - {SELF}):
        metrics[f"score_against_{name}"] = float(learners_results[names == name].mean() + 1) / 2
    return metrics


def _count_cut_off(game: AnyGame, games: Games) -> int:
    """The games that reached `most_moves` while the rules still had a legal move."""
    is_full = (games.lengths == game.most_moves) & (games.headers["result"] == 0)
    actions = games.moves["action"][np.repeat(is_full, games.lengths)].reshape(-1, game.most_moves)
    ends = game.replay(actions, games.lengths[is_full])[1]
    return sum(end.is_cut_off for end in game.states(ends, actions.tolist()))


def _is_played(headers: Records, plies: int) -> Flags:
    return np.asarray(np.arange(plies) < headers["length"][:, None])
