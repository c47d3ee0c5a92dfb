"""What every agent can do."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.games.lookup import AnyBoard, Variant, require_board
from stackers_env.games.python import PythonGame, Turn
from stackers_env.geometry import STACKERS, Game

if TYPE_CHECKING:
    from torch import nn

    from stackers_env.games.interface import AnyGame, Positions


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

    game: Variant | None = None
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

    def act(self, observations: ArrayLike, masks: ArrayLike | None = None) -> NDArray[np.int64]:
        """Pegs `[n]` for the movers' observations `[n, 128]`, or in another layout.

        `masks` is the environment's `[n, 16]`. A finished game, whose mask is all zeros, gets 0.
        Rules in Python cannot be searched from an observation, so they also take a list of states.
        """
        if isinstance(observations, list) and self._are_states(observations):
            return np.array(self.choose_pegs(observations), np.int64)
        if isinstance(self.game, PythonGame):
            if masks is None:
                raise InputError(f"observations of {self.game} need their masks")
            seen, legal = self.game.observed(observations, masks)
            weights = np.where(legal, self._preferences(seen, legal), -np.inf)
            return np.asarray(weights.argmax(axis=1))
        from stackers_env.games.boards import board_game  # which loads Numba

        game = board_game(self.board_game())
        positions, waiting = game.waiting(observations, masks)
        pegs = np.zeros(len(waiting), np.int64)
        pegs[waiting] = self._act(game, positions, self._seeds(len(positions), None))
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

    def game_for(self, wanted: Variant | None = None) -> Variant:
        """The game to play with it: `wanted` if it can, else its own, else Stackers."""
        if self.game and wanted and self.game is not wanted and self.game != wanted:
            raise InputError(f"{self.name or 'this agent'} plays {self.game}, not {wanted}")
        return wanted or self.game or STACKERS

    def board_game(self, wanted: Game | None = None) -> Game:
        """`game_for`, where only a board of pegs will do."""
        return require_board(self.game_for(wanted), "this")

    def warm_up(self, game: Variant | None = None) -> None:
        """Compile or start whatever the first move of `game` would otherwise wait for."""

    def close(self) -> None:
        """Give up its processes and memory until its next move. Any thread may call this."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"agents.load({self.name!r})" if self.name else f"<{type(self).__name__}>"

    def _are_states(self, items: list[Any]) -> bool:
        return isinstance(self.game, PythonGame) or any(isinstance(x, AnyBoard) for x in items[:1])

    def _checked(self, board: Any) -> AnyBoard:
        if not isinstance(board, Board | Turn):
            if not isinstance(self.game, PythonGame):
                raise InputError(f"{board!r:.40} is not a Board; `act` takes observations")
            board = Turn(self.game, board)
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

    def _choose_all(self, boards: Sequence[AnyBoard], seeds: Sequence[int]) -> list[int]:
        return [self._choose(board, seed) for board, seed in zip(boards, seeds, strict=True)]

    def _choose(self, board: AnyBoard, seed: int) -> int:
        raise NotImplementedError

    def _not_a_network(self, method: str) -> InputError:
        return InputError(
            f"{method}() needs a network (pretrained, a checkpoint or a run folder), not {self!r}"
        )
