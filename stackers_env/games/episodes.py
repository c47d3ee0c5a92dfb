"""Kernels that advance thousands of episodes of any compiled game, for the vector environment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.compiled import (
    UNDECIDED,
    CompiledRules,
    Words,
    baseline_action,
    copy_words,
    enter,
    is_legal,
    mark_legal,
    mover,
    observe,
    play,
)
from stackers_env.games.interface import AnyGame, Array, Flags, Integers
from stackers_env.kernels.bits import Bits, random_member
from stackers_env.kernels.jit import Record, as_bool, kernel

RANDOM_SEAT, BOTH_SEATS = 2, 3
_FACTS = np.dtype(
    [
        ("seed", "u8"),
        ("length", "u2"),
        ("steps", "u2"),  # the caller's, as are the next three
        ("seat", "i1"),
        ("reward", "i1"),  # for the current step
        ("is_owed", "?"),  # the game ended before the first step, which will pay the reward
        ("is_over", "?"),
        ("is_truncated", "?"),
    ],
    align=True,
)


class Episodes(NamedTuple):
    facts: NDArray[np.void]
    positions: Words
    moves: Array
    start: Words


def new_episodes(game: AnyGame, rules: CompiledRules, size: int) -> Episodes:
    [start] = positions = np.zeros((1, rules.spare.shape[1]), np.uint64)
    place(rules, positions, np.ones(1, bool), game.starts(1)[0])
    moves = np.zeros((size, game.most_moves), np.min_scalar_type(game.actions - 1))
    return Episodes(np.zeros(size, _FACTS), positions.repeat(size, axis=0), moves, start)


@kernel
def place(rules: CompiledRules, positions: Words, which: Flags, given: Words) -> None:
    for index in range(len(positions)):
        if which[index]:
            enter(rules, given, positions[index])


@kernel
def _restart(episodes: Episodes, index: int, seat: int) -> None:
    facts = episodes.facts[index]
    copy_words(episodes.start, episodes.positions[index])
    facts.length = facts.steps = facts.reward = 0
    facts.is_owed = facts.is_over = facts.is_truncated = False
    if seat == RANDOM_SEAT:
        facts.seat = random_member(Bits(0b11), facts)
    else:
        facts.seat = 0 if seat == BOTH_SEATS else seat


@kernel
def _move(rules: CompiledRules, episodes: Episodes, index: int, action: int) -> None:
    facts, position = episodes.facts[index], episodes.positions[index]
    result = play(rules, position, action, position, as_bool(False))
    episodes.moves[np.uintp(index), facts.length] = action
    facts.length += 1
    if result != UNDECIDED:
        facts.reward = result * (1 - 2 * facts.seat)
        facts.is_owed, facts.is_over = facts.steps == 0, facts.steps > 0


@kernel
def _waits_for_opponent(rules: CompiledRules, facts: Record, position: Words) -> bool:
    return not (facts.is_over or facts.is_owed) and mover(rules, position) != facts.seat


@kernel
def restart(episodes: Episodes, which: Flags, seat: int) -> None:
    for index in range(len(which)):
        if which[index]:
            _restart(episodes, index, seat)


@kernel
def first_bad_action(
    rules: CompiledRules, episodes: Episodes, games: Integers, actions: Integers, may_forfeit: bool
) -> int:
    """Its index among `games`, or -1. Actions for finished games do not count."""
    for row in range(len(games)):
        is_action = 0 <= actions[row] < len(rules.listed)
        if is_action and may_forfeit:
            continue
        facts, position = episodes.facts[games[row]], episodes.positions[games[row]]
        is_good = is_action and (facts.is_owed or is_legal(rules, position, actions[row]))
        if not (is_good or facts.is_over or facts.is_truncated):
            return row
    return -1


@kernel
def play_actions(rules: CompiledRules, episodes: Episodes, actions: Integers, seat: int) -> None:
    """The caller's moves. A finished game starts again instead."""
    for index in range(len(actions)):
        facts, position = episodes.facts[index], episodes.positions[index]
        if facts.is_over or facts.is_truncated:
            _restart(episodes, index, seat)
            continue
        facts.steps += 1
        if facts.is_owed:
            facts.is_owed, facts.is_over = False, True
        elif is_legal(rules, position, actions[index]):
            _move(rules, episodes, index, actions[index])
            if seat == BOTH_SEATS:
                facts.seat = mover(rules, position)
        else:
            facts.is_over, facts.reward = True, -1


@kernel
def reply_as_baseline(rules: CompiledRules, episodes: Episodes, tactical: bool) -> None:
    for index in range(len(episodes.facts)):
        facts, position = episodes.facts[index], episodes.positions[index]
        while _waits_for_opponent(rules, facts, position):
            _move(rules, episodes, index, baseline_action(rules, position, tactical, facts))


@kernel
def list_waiting(rules: CompiledRules, episodes: Episodes, games: Integers) -> int:
    """Write the numbers of those in which the opponent is to move, and return how many."""
    size = 0
    for index in range(len(games)):
        games[size] = index
        size += _waits_for_opponent(rules, episodes.facts[index], episodes.positions[index])
    return size


@kernel
def reply_with(
    rules: CompiledRules, episodes: Episodes, games: Integers, actions: Integers
) -> None:
    for row in range(len(games)):
        _move(rules, episodes, games[row], actions[row])


@kernel
def observe_games(
    rules: CompiledRules, episodes: Episodes, games: Integers, flip: int, seen: Array, masks: Array
) -> None:
    """Fill a row for each of `games` with the view from its seat or, if `flip` is 1, the other."""
    for row in range(len(games)):
        index = np.uintp(games[row])
        facts, position = episodes.facts[index], episodes.positions[index]
        observe(rules, position, facts.seat ^ flip, seen[row])
        mark_legal(rules, position, masks[row])
        if facts.is_over or facts.is_owed:
            for action in range(masks.shape[1]):
                masks[row, action] = facts.is_owed and action == 0
