"""What every agent can do."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, Flags, Floats, Positions, State

if TYPE_CHECKING:
    from torch import nn


class ForfeitError(InputError):
    """An agent gave no legal move."""


class Labels(NamedTuple):
    """What a search makes of `n` positions, for the player to move."""

    policies: NDArray[np.float32]
    """`[n, 16]`: each row sums to 1, with 0 for a full peg."""
    values: NDArray[np.float32]
    """`[n]`: from -1 for a loss to 1 for a win."""
    proved: NDArray[np.bool_]
    """`[n]`: whether the value is exact."""


class Agent:
    """Call it with a `Board` to get a peg, or with a state of your own rules to get an action.

    Those from `agents.load` can be shared by threads, forked and pickled.
    """

    batch_size = 1
    """How many games are worth handing to `choose_pegs` together."""

    least_batch = 1
    """A match plays this many together even if the other side has no use for them."""

    name = ""
    """The spec that it was loaded from."""

    game: AnyGame | None = None
    """The one game that it plays. `None` if it plays any."""

    is_thread_safe = False
    """If not, a match asks it for one move at a time."""

    def __init__(self) -> None:
        self._random = random.Random()

    def seed(self, seed: int | None) -> None:
        """Seed its random choices."""
        self._random.seed(seed)

    def __call__(self, board: Any) -> int:
        return self.choose_pegs([board])[0]

    def choose_pegs(self, boards: Sequence[Any], seeds: Sequence[int] | None = None) -> list[int]:
        """A peg for each board. With `seeds`, a board's peg depends only on it and its seed."""
        return self._choose_all([*map(self._checked, boards)], self._seeds(len(boards), seeds))

    def act(self, observations: Any, masks: ArrayLike | None = None) -> NDArray[np.int64]:
        """Pegs `[n]` for the movers' observations `[n, 128]`, or in another layout.

        `masks` is the environment's `[n, 16]`. A finished game, whose mask is all zeros, gets 0.
        Other rules cannot be searched from an observation, so in its place they also take a list
        of states, with no masks.
        """
        game = self.game_for()
        if self._are_states(observations, masks):
            return np.array(self.choose_pegs(observations), np.int64)
        if not game.is_observable:
            if masks is None:
                raise InputError(f"observations of {game} need their masks")
            seen, legal = observed(game, observations, masks)
            weights = np.where(legal, self._preferences(seen, legal), -np.inf)
            return np.asarray(weights.argmax(axis=1))
        positions, is_waiting = waiting(game, observations, masks)
        pegs = np.zeros(len(is_waiting), np.int64)
        pegs[is_waiting] = self._act(game, positions, self._seeds(len(positions), None))
        return pegs

    def label(self, observations: Any, masks: ArrayLike | None = None) -> Labels:
        """A network's search of each of the movers' observations `[n, 128]`, or a list of states.

        `masks` is for observations of rules in Python, which get the bare network's answer.
        """
        raise self._not_a_network("label")

    def module(self) -> nn.Module:
        """A trainable copy of a network, which `agents.save` takes.

        It maps observations `[n, 128]` to peg logits `[n, 16]` and win/tie/loss logits `[n, 3]`.
        """
        raise self._not_a_network("module")

    def game_for(self, wanted: AnyGame | None = None) -> AnyGame:
        """The game to play with it: `wanted` if it can, else its own, else Stackers."""
        if self.game and wanted and self.game is not wanted and self.game != wanted:
            raise InputError(f"{self.name or 'this agent'} plays {self.game}, not {wanted}")
        return wanted or self.game or STACKERS

    def warm_up(self, game: AnyGame | None = None) -> None:
        """Compile or start whatever the first move of `game` would otherwise wait for."""

    def close(self) -> None:
        """Give up its processes and memory until its next move. Any thread may call this."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"agents.load({self.name!r})" if self.name else f"<{type(self).__name__}>"

    def _are_states(self, items: Any, masks: ArrayLike | None) -> bool:
        """The states of a user's rules may be anything, but observations come with masks."""
        if not isinstance(items, list):
            return False
        is_users = masks is None and not self.game_for().is_observable
        return is_users or any(isinstance(item, State) for item in items[:1])

    def _checked(self, given: Any) -> State:
        board = self.game_for().state_of(given)
        self.game_for(board.game)
        if board.is_over:
            raise InputError("the game is already over")
        return board

    def _seeds(self, size: int, seeds: Sequence[int] | None) -> Sequence[int]:
        if seeds is None:
            return [self._random.getrandbits(64) for _ in range(size)]
        if len(seeds) != size:
            raise InputError(f"{size} boards need {size} seeds, not {len(seeds)}")
        return seeds

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> ArrayLike:
        return self.choose_pegs(game.states(positions), seeds)

    def _preferences(self, observations: NDArray[np.float32], masks: NDArray[np.bool_]) -> Any:
        """`[n, actions]`: `act` takes the legal action with the highest."""
        raise InputError(f"{self!r} cannot play {self.game} from observations: give it the states")

    def _choose_all(self, boards: Sequence[State], seeds: Sequence[int]) -> list[int]:
        return [self._choose(board, seed) for board, seed in zip(boards, seeds, strict=True)]

    def _choose(self, board: State, seed: int) -> int:
        raise NotImplementedError

    def _not_a_network(self, method: str) -> InputError:
        return InputError(
            f"{method}() needs a network (pretrained, a checkpoint or a run folder), not {self!r}"
        )


def _checked_masks(game: AnyGame, masks: ArrayLike, size: int) -> Flags:
    legal, shape = np.asarray(masks) != 0, [size, game.actions]
    if list(legal.shape) != shape:
        raise InputError(f"masks should be {shape}, not {list(legal.shape)}")
    return np.asarray(legal)


def observed(
    game: AnyGame, observations: ArrayLike, masks: ArrayLike | None
) -> tuple[Floats, Flags]:
    """An environment's observations and masks, checked. With no masks, all is legal."""
    seen = np.asarray(observations, np.float32)
    if seen.shape[1:] != game.shape:
        raise InputError(
            f"each observation should be {list(game.shape)}, not {list(seen.shape[1:])}"
        )
    everything = np.ones((len(seen), game.actions))
    return seen, _checked_masks(game, everything if masks is None else masks, len(seen))


def waiting(
    game: AnyGame, observations: ArrayLike, masks: ArrayLike | None
) -> tuple[Positions, Flags]:
    """The positions of an environment's games that wait for a move, and which games those are.

    An environment gives a finished game a mask of zeros.
    """
    positions = game.from_observations(observations)
    is_waiting = np.ones(len(positions), bool)
    if masks is not None:
        legal = _checked_masks(game, masks, len(positions))
        is_waiting = np.asarray(legal.any(axis=1))
        if (wrong := is_waiting & (legal != game.masks(positions)).any(axis=1)).any():
            raise InputError(f"mask {wrong.argmax()} does not show the pegs that are not full")
        positions[~is_waiting] = game.starts(1)
    return game.unfinished(positions)[is_waiting], is_waiting
