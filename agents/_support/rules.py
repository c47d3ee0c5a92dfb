"""All that the plain search and the trainer know of a game."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import Game
from stackers_env.observations import observe


class Rules(Protocol):
    """A game in which two players take turns, with no chance and nothing hidden.

    A state is any value, and is never changed. To have samples turned at random, add `symmetries`:
    pairs of orders, such that `observation.ravel()[first]` goes with `policy[second]`.
    """

    actions: int
    """Moves are numbered from 0 to one less than this."""
    most_moves: int
    """That a game can last."""

    def start(self) -> Any:
        """The first state."""

    def legal(self, state: Any) -> Sequence[int]:
        """The mover's actions; none once the game is over."""

    def play(self, state: Any, action: int) -> Any:
        """The next state, in which the other player is to move."""

    def result(self, state: Any) -> int:
        """Of a game that is over: 1, 0 or -1 for the player who would move next."""

    def observe(self, state: Any) -> ArrayLike:
        """What the network sees, from the mover's side. The shape is always the same."""


class BoardRules:
    """A `Game`, whose states are `Board`s."""

    def __init__(self, game: Game) -> None:
        self.game, self.actions, self.most_moves = game, game.pegs, game.cells
        self.symmetries = [
            (np.argsort([*cells, *np.add(cells, game.cells)]), np.argsort(pegs))
            for cells, pegs in zip(game.cell_symmetries, game.symmetries, strict=True)
        ]

    def start(self) -> Board:
        return Board(self.game)

    def legal(self, state: Board) -> Sequence[int]:
        return state.legal_moves

    def play(self, state: Board, action: int) -> Board:
        return state.play(action)

    def result(self, state: Board) -> int:
        return 0 if state.winner is None else 1 if state.winner == state.to_move else -1

    def observe(self, state: Board) -> NDArray[np.uint8]:
        return observe(state, dtype=np.uint8)


def checked_rules(rules: Any, name: str) -> Rules:
    needed = [*Rules.__annotations__, "start", "legal", "play", "result", "observe"]
    if missing := [part for part in needed if not hasattr(rules, part)]:
        raise InputError(f"{name} has no {' or '.join(missing)}: see agents.Rules")
    if not all(size in range(1, 2**16) for size in (rules.actions, rules.most_moves)):
        raise InputError(f"{name}: actions and most_moves must be from 1 to {2**16 - 1:,}")
    legal = list(rules.legal(rules.start()))
    if not legal or not set(legal) <= set(range(rules.actions)):
        raise InputError(f"{name}: legal(start()) should list actions below {rules.actions}")
    checked: Rules = rules
    return checked


def states_of(rules: Rules, moves: Sequence[int]) -> list[Any]:
    """The start, and the state after each move."""
    states = [rules.start()]
    for action in moves:
        states.append(rules.play(states[-1], action))
    return states
