"""What may stand as `opponent` in the Gymnasium environments, and how it is asked for moves."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame, State
from stackers_env.observations import check_choice

Opponent = str | Callable[..., Any] | None

BUILT_IN = ("random", "tactical")
SEATS = (0, 1, "random")


def is_agent(opponent: object) -> bool:
    return hasattr(opponent, "choose_pegs")


def draw_seeds(rng: np.random.Generator, size: int) -> list[int]:
    return list(rng.integers(2**63, size=size).tolist())


def check_opponent(opponent: Opponent, game: AnyGame | None = None) -> Opponent:
    if not callable(opponent):
        check_choice("opponent, unless it is callable,", opponent, (*BUILT_IN, None))
    # An agent's `act` stands for the agent, which can then follow our seed and see the moves.
    owner = getattr(opponent, "__self__", None)
    if is_agent(owner) and opponent == getattr(owner, "act", None):
        opponent = owner
    if game and hasattr(opponent, "game_for"):
        opponent.game_for(game)  # type: ignore[union-attr]
    return opponent


def illegal_answer(opponent: Opponent, reason: object) -> InputError:
    name = getattr(opponent, "__qualname__", None) or repr(opponent)
    return InputError(f"the opponent {name} returned an illegal move: {reason}")


def ask(opponent: Opponent, boards: Sequence[State], rng: np.random.Generator) -> list[int]:
    """The opponent's peg on each board. Agents take the boards together, and follow our seed."""
    assert opponent is not None
    seeds = draw_seeds(rng, len(boards))
    if isinstance(opponent, str):
        pairs = zip(boards, seeds, strict=True)
        return [
            board.baseline_action(opponent == "tactical", random.Random(s)) for board, s in pairs
        ]
    if hasattr(opponent, "choose_pegs"):
        answers = opponent.choose_pegs(boards, seeds)
    else:
        answers = [opponent(board.for_user()) for board in boards]
    try:
        return [board.action_of(answer) for board, answer in zip(boards, answers, strict=True)]
    except ValueError as error:
        raise illegal_answer(opponent, error) from None
