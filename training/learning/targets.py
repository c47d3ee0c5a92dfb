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


def game_dtype(actions: int, most_moves: int) -> np.dtype[np.void]:
    plies = (most_moves,)
    return np.dtype(
        [
            ("length", np.min_scalar_type(most_moves)),
            ("opening", "u1"),  # how many of the first moves were random
            ("result", "i1"),  # 1, 0 or -1 for the first player
            ("moves", np.min_scalar_type(actions), plies),
            # The search's result before each move:
            ("policy", "u1", (most_moves, actions)),  # probabilities in 255ths
            ("value", "<f4", plies),
            ("proved", "u1", plies),
        ],
        align=True,
    )


GAME = game_dtype(PEGS, CELLS)

SAMPLE = np.dtype(
    [
        ("discs", "<u8", 2),  # the mover's, then the other's
        ("policy", "u1", PEGS),
        ("value", "<f4"),  # the value target
        ("outcome", "i1"),  # how the game ended for the mover
        # How the game went on. Samples of format 1 have zeros here.
        ("proved_tie", "u1"),  # the value target rests on a tie that was proved
        ("moves_left", "u1"),
        ("next_moves", "u1", 2),  # the mover's and the reply, as far as `moves_left` goes
        ("final_discs", "<u8", 2),  # the mover's, then the other's
    ],
    align=True,
)

Games = NDArray[np.void]
Samples = NDArray[np.void]


TARGET = np.dtype([("value", "f4"), ("proved_tie", "?")], align=True)


@kernel
def value_targets(game: Record, result_weight: float, targets: NDArray[np.void]) -> None:
    """TD(lambda): each target blends the search's value with the next position's target."""
    value, proved_tie = float(game.result if game.length % 2 == 0 else -game.result), False
    for ply in range(game.length - 1, game.opening - 1, -1):
        value = -value
        if game.proved[ply]:
            value, proved_tie = game.value[ply], game.value[ply] == 0
        elif not np.isnan(game.value[ply]):
            value = result_weight * value + (1 - result_weight) * game.value[ply]
        targets[ply].value, targets[ply].proved_tie = value, proved_tie


@kernel
def _is_obvious(position: Position) -> bool:
    return bool(winning_moves(position) | forced_blocks(position)) or not safe_moves(position)


@kernel
def _write_game(game: Record, knowledge: bool, targets: NDArray[np.void], out: Samples) -> int:
    size, position = 0, Position(NONE, NONE, NONE, NONE)
    for ply in range(game.length):
        # A search that knows the game never asks the network about obvious positions.
        if ply >= game.opening and not (knowledge and _is_obvious(position)):
            sample = out[size]
            sample.discs[0], sample.discs[1] = position.me, position.you
            for peg in range(PEGS):
                sample.policy[peg] = game.policy[ply, peg]
            sample.value, sample.proved_tie = targets[ply].value, targets[ply].proved_tie
            sample.outcome = -game.result if ply % 2 else game.result
            sample.moves_left = game.length - ply
            for ahead in range(min(2, game.length - ply)):
                sample.next_moves[ahead] = game.moves[ply + ahead]
            size += 1
        position = play(position, lowest(landing(position, as_int(game.moves[ply]))))
    for sample in out[:size]:
        turned = sample.moves_left & 1
        sample.final_discs[turned], sample.final_discs[1 - turned] = position.me, position.you
    return size


@kernel
def _write_samples(
    games: Games, result_weight: float, knowledge: bool, targets: NDArray[np.void], out: Samples
) -> int:
    size = 0
    for game in games:
        value_targets(game, result_weight, targets)
        size += _write_game(game, knowledge, targets, out[size:])
    return size


def samples_from(games: Games, result_weight: float, knowledge: bool) -> Samples:
    samples = np.zeros(int(games["length"].sum()), SAMPLE)
    targets = np.zeros(CELLS, TARGET)
    return samples[: _write_samples(games, result_weight, knowledge, targets, samples)]
