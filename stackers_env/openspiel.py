"""Importing this registers `pyspiel.load_game("stackers")`. It needs the `openspiel` extra.

Its parameters are those of `Game`, as in `stackers(columns=7,rows=1,levels=6)`. With
`egocentric_obs_tensor=False` every observation is from player 0's side.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from stackers_env.errors import InputError, missing_extra
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import Game

try:
    import pyspiel
    from open_spiel.python.observation import IIGObserverForPublicInfoGame
except ImportError:
    raise missing_extra("stackers_env.openspiel", "openspiel") from None

__all__ = ["StackersGame", "StackersState"]

_EGOCENTRIC = "egocentric_obs_tensor"  # as in OpenSpiel's own Connect Four
_TYPE = pyspiel.GameType(
    short_name="stackers",
    long_name="Connect 4 Stackers",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.DETERMINISTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={each.name: each.default for each in fields(Game) if each.init}
    | {_EGOCENTRIC: True},
)


class StackersGame(pyspiel.Game):
    """An action is a peg, and player 0 moves first."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        sizes = dict(params or {})
        self._is_egocentric = sizes.pop(_EGOCENTRIC, True)
        self.game = Game(**sizes)
        info = pyspiel.GameInfo(
            num_distinct_actions=self.game.pegs,
            max_chance_outcomes=0,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=self.game.cells,
        )
        super().__init__(_TYPE, info, params or {})

    def __reduce__(self) -> tuple[object, ...]:
        return StackersGame, (self.get_parameters(),)

    def new_initial_state(self) -> "StackersState":
        return StackersState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if params:
            raise InputError(f"observations take no parameters, not {params}")
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self.game, self._is_egocentric)
        return IIGObserverForPublicInfoGame(iig_obs_type, params)


class StackersState(pyspiel.State):
    """Its `board` is a `Board`, so any of our agents can play it: `agent(state.board)`."""

    def __init__(self, game: StackersGame) -> None:
        super().__init__(game)
        self.board = Board(game.game)

    def current_player(self) -> int:
        return pyspiel.PlayerId.TERMINAL if self.board.is_over else self.board.to_move

    def is_terminal(self) -> bool:
        return self.board.is_over

    def returns(self) -> list[float]:
        return {0: [1.0, -1.0], 1: [-1.0, 1.0], None: [0.0, 0.0]}[self.board.winner]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.board.legal_moves)

    def _apply_action(self, action: int) -> None:
        self.board = self.board.play(action)

    def _action_to_string(self, player: int, action: int) -> str:
        return self.board.game.peg_names[action]

    def __str__(self) -> str:
        return self.board.text()


class _Observer:
    """A player's own discs and then the other's, in the `grid` layout."""

    def __init__(self, game: Game, is_egocentric: bool) -> None:
        self._is_egocentric = is_egocentric
        self.tensor = np.zeros(2 * game.cells, np.float32)
        self.dict = {"observation": self.tensor.reshape(game.layouts["grid"])}

    def set_from(self, state: StackersState, player: int) -> None:
        viewer = player if self._is_egocentric else 0
        self.tensor[:] = state.board.observation(viewer)

    def string_from(self, state: StackersState, player: int) -> str:
        return str(state)


pyspiel.register_game(_TYPE, StackersGame)
