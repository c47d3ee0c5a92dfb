"""Finished self-play games, and the training samples made from them."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.compiled.bits import NONE, lowest
from stackers_env.compiled.jit import Record, as_int, kernel
from stackers_env.compiled.rules import (
    Position,
    forced_blocks,
    landing,
    play,
    safe_moves,
    winning_moves,
)
from stackers_env.geometry import CELLS, PEGS

POLICY_STEPS = 255

GAME = np.dtype(
    [
        ("length", "u1"),
        ("opening", "u1"),  # how many of the first moves were random
        ("result", "i1"),  # 1, 0 or -1 for the first player
        ("moves", "u1", CELLS),
        # The search's verdict before each move:
        ("policy", "u1", (CELLS, PEGS)),  # probabilities in 255ths
        ("value", "<f4", CELLS),
        ("proved", "u1", CELLS),
    ],
    align=True,
)

SAMPLE = np.dtype(
    [
        ("discs", "<u8", 2),  # the mover's, then the other's
        ("policy", "u1", PEGS),
        ("value", "<f4"),  # the value target
        ("outcome", "i1"),  # how the game ended for the mover
    ],
    align=True,
)

Games = NDArray[np.void]
Samples = NDArray[np.void]


@kernel
def _value_targets(game: Record, result_weight: float, targets: NDArray[np.float32]) -> None:
    """TD(lambda): each target blends the search's value with the next position's target."""
    target = float(game.result if game.length % 2 == 0 else -game.result)
    for ply in range(game.length - 1, game.opening - 1, -1):
        target = -target
        if game.proved[ply]:
            target = game.value[ply]
        elif not np.isnan(game.value[ply]):
            target = result_weight * target + (1 - result_weight) * game.value[ply]
        targets[ply] = target


@kernel
def _is_obvious(position: Position) -> bool:
    return bool(winning_moves(position) | forced_blocks(position)) or not safe_moves(position)


@kernel
def _write_samples(
    games: Games, result_weight: float, knowledge: bool, targets: NDArray[np.float32], out: Samples
) -> int:
    size = 0
    for game in games:
        _value_targets(game, result_weight, targets)
        position = Position(NONE, NONE, NONE, NONE)
        for ply in range(game.length):
            # A search that knows the game never asks the network about obvious positions.
            if ply >= game.opening and not (knowledge and _is_obvious(position)):
                sample = out[size]
                sample.discs[0], sample.discs[1] = position.me, position.you
                for peg in range(PEGS):
                    sample.policy[peg] = game.policy[ply, peg]
                sample.value = targets[ply]
                sample.outcome = -game.result if ply % 2 else game.result
                size += 1
            position = play(position, lowest(landing(position, as_int(game.moves[ply]))))
    return size


def samples_from(games: Games, result_weight: float, knowledge: bool) -> Samples:
    samples = np.zeros(int(games["length"].sum()), SAMPLE)
    targets = np.zeros(CELLS, np.float32)
    return samples[: _write_samples(games, result_weight, knowledge, targets, samples)]
