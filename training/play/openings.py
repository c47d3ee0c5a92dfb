"""The random moves with which self-play games begin. Nothing is learned from these moves."""

import numpy as np
from numpy.typing import NDArray

from agents.classic.threats import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from stackers_env.compiled.bits import NONE, bit, lowest, random_member
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.rules import Discs, Position, landing, play, safe_moves
from stackers_env.geometry import PEGS
from training.config.schema import SelfPlaySection
from training.learning.targets import GAME, Games

Integers = NDArray[np.int64]

_MIDGAME_DISCS = range(12, 41)
_MIDGAME = np.dtype([("slot", "i8"), ("discs", "i8"), ("seed", "u8")], align=True)
_NO_GAME = np.zeros(1, GAME)


@kernel
def _record(game: Record, discs: Discs, position: Position, cell: int) -> Position:
    position = play(position, cell)
    game.moves[game.length] = cell % PEGS
    game.length += 1
    game.opening = game.length
    discs[0], discs[1] = position.me, position.you
    return position


@kernel
def _restart(games: Games, discs: Discs, slot: int, blank: Games) -> Position:
    games[slot] = blank[0]
    discs[slot, 0] = discs[slot, 1] = NONE
    return Position(NONE, NONE, NONE, NONE)


@kernel
def _play_openings(
    games: Games, discs: Discs, slots: Integers, draws: NDArray[np.float64], blank: Games
) -> None:
    """A row of `draws` picks a length and some pegs. Those that are full or win are left out."""
    for index in range(len(slots)):
        slot, draw = slots[index], draws[index]
        position = _restart(games, discs, slot, blank)
        for move in range(int(draw[0] * len(draw))):
            cell = landing(position, int(draw[1 + move] * PEGS)) & ~position.my_wins
            if cell:
                position = _record(games[slot], discs[slot], position, lowest(cell))


@kernel
def _play_midgames(
    games: Games, discs: Discs, plans: NDArray[np.void], stack: ChainStack, blank: Games
) -> None:
    """Only moves that leave neither side a chain of threats, or few games would last this long."""
    for plan in plans:
        game, position = games[plan.slot], _restart(games, discs, plan.slot, blank)
        untried = safe_moves(position)
        while untried and game.length < plan.discs:
            cell = random_member(untried, plan)
            untried &= ~bit(cell)
            after = play(position, cell)
            if safe_moves(after) and winning_chain(after, stack) == NO_CHAIN:
                position = _record(game, discs[plan.slot], position, cell)
                untried = safe_moves(position)


def start_games(
    games: Games, discs: Discs, slots: Integers, config: SelfPlaySection, rng: np.random.Generator
) -> None:
    """Put a new game, and its position, in each of `slots`."""
    draws = rng.random((len(slots), 1 + config.random_opening_moves))
    _play_openings(games, discs, slots, draws, _NO_GAME)
    if config.midgame_share:
        chosen = slots[rng.random(len(slots)) < config.midgame_share]
        plans = np.empty(len(chosen), _MIDGAME)
        plans["slot"], plans["discs"] = chosen, rng.choice(_MIDGAME_DISCS, len(chosen))
        plans["seed"] = rng.bit_generator.random_raw(len(chosen))
        _play_midgames(games, discs, plans, new_chain_stack(), _NO_GAME)
