"""The contract that a user's rules keep, and a `State` of such rules."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.games.interface import Array, Move, State
from stackers_env.games.own.reading import action_named, names_in

if TYPE_CHECKING:
    from stackers_env.games.own.game import RulesGame

Class = TypeVar("Class", bound=type)
Trail = tuple[Any, ...]
"""Empty, or an earlier trail and the last action. A game's states so share their moves."""


class Rules(Protocol):
    """A game for two players, with no chance and nothing hidden. `check_game` tests one.

    A state is any value, and is never changed. These members are optional:

    - `mover(state)` gives 0 or 1, for a game in which a player may move twice.
    - `symmetries` holds pairs of orders, such that `observation.ravel()[first]` goes with
      `policy[second]`. Samples are then turned at random.
    - `observe_waiting(state)` is `observe` from the side of the player who is not to move.
    - `action_cells` holds each action's cell in the planes of an observation, or -1.
    - `state_text(state)` and `action_name(state, action)` are shown to people.
    """

    actions: int
    """Moves are numbered from 0 to one less than this."""
    most_moves: int
    """A game that is not over after this many moves is a tie."""

    def start(self) -> Any:
        """The first state."""

    def legal(self, state: Any) -> Sequence[int]:
        """The mover's actions; none once the game is over."""

    def play(self, state: Any, action: int) -> Any:
        """The next state. The other player is to move in it, unless `mover` says otherwise."""

    def result(self, state: Any) -> int:
        """Of a game that is over: 1, 0 or -1 for its mover, the player who would move next."""

    def observe(self, state: Any) -> ArrayLike:
        """What the network sees, from the mover's side. The shape is always the same."""


def compiled(rules: Class) -> Class:
    """Have Numba compile a class of `Rules`, so that its game runs inside the engine.

    Its state must be one NumPy array, of a fixed shape and type. `legal`, `play`, `result`,
    `observe`, `mover` and `observe_waiting` may allocate, call each other and `numba.njit`
    functions, and read the numbers and arrays on `self`. The class itself stays plain Python.
    """
    if not isinstance(rules, type):
        raise InputError(f"@stackers_env.compiled goes on a class, not on {rules!r:.60}")
    rules._is_compiled = True  # type: ignore[attr-defined]
    return rules


class ContractError(InputError):
    what = ""
    """The member at fault and its problem, without the moves that lead there."""


def fault(game: object, member: str, problem: str, moves: Sequence[int]) -> InputError:
    place = f"After the moves {[int(move) for move in moves]}" if moves else "At the start"
    error = ContractError(
        f"{game} breaks the contract of agents.Rules. {place}, {member} {problem}"
    )
    error.what = f"{member} {problem}"
    return error


class RulesState(State):
    """Its `state` is the rules' own.

    What the rules answer is checked here, since kernels index by it and do not look at bounds.
    """

    __slots__ = ("_trail", "game", "legal_moves", "ply", "state", "to_move", "winner")
    game: RulesGame
    legal_moves: list[int]
    ply: int
    to_move: int
    winner: int | None

    def __init__(
        self, game: RulesGame, state: Any, ply: int = 0, to_move: int = 0, trail: Trail = ()
    ) -> None:
        """`to_move` is 0 for the first player. Rules that have a `mover` overrule it."""
        self.game, self.state, self.ply, self.to_move, self._trail = (
            game,
            state,
            ply,
            to_move,
            trail,
        )
        self.winner = None
        if game.mover:
            if (mover := game.mover(state)) not in (0, 1):
                raise self._fault("mover()", f"should give 0 or 1, not {mover!r:.40}")
            self.to_move = int(mover != game.first_mover)
        legal = self.legal_moves = sorted(game.rules.legal(state))
        if not legal:
            if (result := game.rules.result(state)) not in (1, 0, -1):
                raise self._fault("result()", f"should give 1, 0 or -1, not {result!r:.40}")
            self.winner = self.to_move ^ int(result < 0) if result else None
        elif legal[0] < 0 or legal[-1] >= game.actions or len(set(legal)) < len(legal):
            raise self._fault("legal()", _why_not_actions(legal, game.actions))
        elif ply >= game.most_moves:
            self.legal_moves = []

    @classmethod
    def reached_by(cls, game: RulesGame, state: Any, moves: Sequence[int], to_move: int) -> Self:
        trail: Trail = ()
        for action in moves:
            trail = trail, action
        return cls(game, state, len(moves), to_move, trail)

    def _fault(self, member: str, problem: str) -> InputError:
        return fault(self.game, member, problem, self.moves)

    @property
    def moves(self) -> tuple[int, ...]:
        moves, trail = [], self._trail
        while trail:
            trail, action = trail
            moves.append(action)
        return tuple(reversed(moves))

    @property
    def is_cut_off(self) -> bool:
        return self.ply >= self.game.most_moves and bool([*self.game.rules.legal(self.state)])

    def after(self, action: int) -> RulesState:
        state = self.game.rules.play(self.state, action)
        return RulesState(self.game, state, self.ply + 1, 1 - self.to_move, (self._trail, action))

    def action_of(self, move: Move) -> int:
        if self.is_over:
            raise InputError("the game is already over")
        if isinstance(move, str):
            return action_named(self, move)
        with suppress(TypeError):
            if not isinstance(move, bool) and (action := operator.index(move)) in self.legal_moves:
                return action
        raise InputError(f"{move!r:.40} is not a legal action. Use {self.choices():.300}")

    def observation(self, player: int) -> Array | None:
        member = "observe" if player == self.to_move else "observe_waiting"
        observe = getattr(self.game.rules, member, None)
        return np.array(observe(self.state), np.float32) if observe else None

    def for_user(self) -> Any:
        return deepcopy(self.state)

    def action_name(self, action: int) -> str:
        return names_in(self)[action]

    def choices(self) -> str:
        return "one of " + ", ".join(names_in(self).values())

    def diagram(self, red_starts: bool = False) -> str:
        text = getattr(self.game.rules, "state_text", None)
        return str(text(self.state) if callable(text) else self.observation(self.to_move)).rstrip()

    def __str__(self) -> str:
        return self.diagram()

    def __repr__(self) -> str:
        return f"<{self.game} after {list(self.moves)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RulesState) and (self.moves, self.game) == (
            other.moves,
            other.game,
        )

    def __hash__(self) -> int:
        return hash(self.moves)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """A long trail is nested too deeply for pickle."""
        return RulesState.reached_by, (self.game, self.state, self.moves, self.to_move)


def _why_not_actions(legal: list[int], actions: int) -> str:
    if len(legal) == actions and set(legal) <= {0, 1}:
        return "should list the numbers of the actions, and not give a mask"
    if legal[0] < 0 or legal[-1] >= actions:
        stray = legal[0] if legal[0] < 0 else legal[-1]
        return (
            f"should list actions from 0 to {actions - 1}, not {stray}. A pass needs one of those"
        )
    return "should list each action once"
