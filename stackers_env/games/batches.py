"""The kernels behind `CompiledGame`. Each takes a whole batch of positions, of any game."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.compiled import (
    NO_ACTION,
    UNDECIDED,
    CompiledRules,
    Words,
    baseline_action,
    copy_words,
    enter,
    is_legal,
    list_moves,
    mover,
    observe_packed,
    play,
)
from stackers_env.games.interface import Array, Flags, Floats, Integers, Packed
from stackers_env.kernels.jit import as_bool, as_int, kernel

DICE = np.dtype([("seed", "u8")])


@kernel
def list_movers(rules: CompiledRules, positions: Words, movers: Integers) -> None:
    for row in range(len(positions)):
        movers[row] = mover(rules, positions[row])


@kernel
def mark_moves(rules: CompiledRules, positions: Words, sensible: bool, masks: Flags) -> None:
    position, listed = rules.spare[0], rules.listed
    for row in range(len(positions)):
        enter(rules, positions[row], position)
        for place in range(list_moves(rules, position, sensible, listed)):
            if listed[place] != NO_ACTION:
                masks[row, listed[place]] = True


@kernel
def step(
    rules: CompiledRules, actions: Integers, positions: Words, over: Flags, results: Array
) -> None:
    position = rules.spare[0]
    for row in range(len(positions)):
        enter(rules, positions[row], position)
        result = play(rules, position, actions[row], position, as_bool(False))
        over[row], results[row] = result != UNDECIDED, 0 if result == UNDECIDED else result
        copy_words(position, positions[row])


@kernel
def replay(
    rules: CompiledRules, moves: Integers, lengths: Integers, before: Words, last: Words
) -> bool:
    """`last` holds the start of each game, and gets its end. False if a move is not legal."""
    position, size = rules.spare[0], 0
    for row in range(len(moves)):
        enter(rules, last[row], position)
        for ply in range(lengths[row]):
            if not is_legal(rules, position, moves[row, ply]):
                return False
            copy_words(position, before[size])
            size += 1
            play(rules, position, moves[row, ply], position, as_bool(False))
        copy_words(position, last[row])
    return True


@kernel
def draw_openings(
    rules: CompiledRules,
    start: Words,
    draws: NDArray[np.float64],
    moves: Integers,
    lengths: Integers,
) -> None:
    """A row of `draws` picks a length and moves. One that would end the game is left out."""
    position, after, listed = rules.spare[0], rules.spare[1], rules.listed
    for row in range(len(draws)):
        enter(rules, start, position)
        for move in range(int(draws[row, 0] * draws.shape[1])):
            size = list_moves(rules, position, as_bool(False), listed)
            action = as_int(listed[int(draws[row, 1 + move] * size)])
            if action == NO_ACTION:
                continue
            if play(rules, position, action, after, as_bool(False)) == UNDECIDED:
                copy_words(after, position)
                moves[row, lengths[row]] = action
                lengths[row] += 1


@kernel
def choose_as_baseline(
    rules: CompiledRules, positions: Words, tactical: bool, dice: Array, actions: Integers
) -> None:
    position = rules.spare[0]
    for row in range(len(positions)):
        enter(rules, positions[row], position)
        actions[row] = baseline_action(rules, position, tactical, dice[row])


@kernel
def observe_all(rules: CompiledRules, packed: Packed, seen: Floats) -> None:
    for row in range(len(packed)):
        observe_packed(rules, packed[row], seen[row])
