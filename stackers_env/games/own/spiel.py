"""One of OpenSpiel's games as `Rules`. A state is a `pyspiel.State`."""

import math
import threading
from typing import Any

import numpy as np

from stackers_env.errors import InputError, missing_extra
from stackers_env.games.interface import Array

try:
    import pyspiel
    from open_spiel.python.observation import make_observation
except ImportError:
    raise missing_extra("A game of OpenSpiel's", "openspiel") from None

_LONGEST, _NOBODY = 2**16 - 1, int(pyspiel.PlayerId.TERMINAL)
_SIGNS = np.array([[1], [1]], "f4"), np.array([[1], [-1]], "f4")  # for each mover


def _why_refused(game: Any) -> list[str]:
    kind, kinds = game.get_type(), pyspiel.GameType
    starts_by_chance = game.new_initial_state().is_chance_node()  # which Chess960 does not declare
    reasons = {
        f"it has {game.num_players()} players": game.num_players() != 2,
        "its players do not take turns": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        "it has chance": kind.chance_mode != kinds.ChanceMode.DETERMINISTIC or starts_by_chance,
        "it hides information": kind.information != kinds.Information.PERFECT_INFORMATION,
        "it is not zero-sum": kind.utility != kinds.Utility.ZERO_SUM,
        "it has no observation tensor": not kind.provides_observation_tensor,
    }
    return [reason for reason, applies in reasons.items() if applies]


class _Observer(threading.local):
    """Fills one array again and again, which is much quicker than `observation_tensor`'s list."""

    def __init__(self, game: Any) -> None:
        observation = make_observation(game)
        self.set_from, self.tensor = observation.set_from, observation.tensor


class SpielRules:
    def __init__(self, name: str) -> None:
        """`name` is as for `pyspiel.load_game`, such as `hex(board_size=7)`."""
        self._name = name = "".join(name.split())
        if name.partition("(")[0] not in pyspiel.registered_names():
            raise InputError(f"OpenSpiel has no game {name!r:.80}: see pyspiel.registered_names()")
        try:
            self._game = game = pyspiel.load_game(name)
            reasons = _why_refused(game)
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise InputError(f"OpenSpiel cannot load {name}: {error}") from None
        if reasons:
            raise InputError(f"OpenSpiel's {name} cannot be played here: {', and '.join(reasons)}")
        self.actions = game.num_distinct_actions()
        # These games end by themselves, and some run past their stated length, as Hex with a swap.
        self.most_moves = min(2 * game.max_game_length(), _LONGEST)
        planes, *sides = game.observation_tensor_shape()
        self._shape, self._observer = (2 * planes, *sides), _Observer(game)
        each, others = divmod(self.actions, math.prod(sides))
        if each and not others:  # these games number their moves cell by cell
            self.action_cells = np.arange(self.actions) // each

    def __reduce__(self) -> tuple[object, ...]:
        return SpielRules, (self._name,)

    def start(self) -> Any:
        return self._game.new_initial_state()

    def legal(self, state: Any) -> list[int]:
        return state.legal_actions()

    def play(self, state: Any, action: int) -> Any:
        return state.child(action)

    def mover(self, state: Any) -> int:
        """A finished game has no mover in OpenSpiel, so player 0 stands in."""
        return 0 if (player := state.current_player()) == _NOBODY else int(player)

    def result(self, state: Any) -> int:
        return int(np.sign(state.returns()[0]))

    def observe(self, state: Any) -> Array:
        """The planes, and the same again with a sign that says who is to move.

        Many of these games show both players the same planes, and do not say whose turn it is.
        With the signed copy, a network's first layer can read them differently for each player.
        """
        mover = self.mover(state)
        return self._seen(state, mover, mover)

    def observe_waiting(self, state: Any) -> Array:
        mover = self.mover(state)
        return self._seen(state, 1 - mover, mover)

    def _seen(self, state: Any, player: int, mover: int) -> Array:
        self._observer.set_from(state, player)
        return np.multiply(_SIGNS[mover], self._observer.tensor).reshape(self._shape)

    def state_text(self, state: Any) -> str:
        return str(state)

    def action_name(self, state: Any, action: int) -> str:
        return str(state.action_to_string(action))
