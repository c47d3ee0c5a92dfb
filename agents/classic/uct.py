"""Plain UCT for any compiled game: no network and no tactics, just random games to the end."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.compiled import (
    NO_ACTION,
    UNDECIDED,
    CompiledRules,
    Words,
    copy_words,
    enter,
    list_moves,
    mover,
    play,
    roll_out,
)
from stackers_env.kernels.bits import random_below
from stackers_env.kernels.jit import Record, as_bool, as_int, kernel

EXPLORATION = 1.4
NODE = np.dtype(
    [
        ("visits", "f8"),
        ("total", "f8"),  # of the results for the player who moved here
        ("parent", "i4"),
        ("first_child", "i4"),  # 0 for none: the root is nobody's child
        ("next_sibling", "i4"),
        ("action", "u2"),
        ("sign", "i1"),  # 1 if the first player moved here
        ("is_expanded", "?"),  # every move has its child
    ],
    align=True,
)
_STATE = np.dtype([("size", "i8"), ("seed", "u8")])
_SIMULATIONS_A_CALL = 2000

Nodes = NDArray[np.void]


@kernel
def _most_promising_child(nodes: Nodes, parent: Record) -> int:
    best, top, index = 0, -1e9, as_int(parent.first_child)
    log_visits = np.log(parent.visits)
    while index:
        child = nodes[index]
        bound = child.total / child.visits + EXPLORATION * np.sqrt(log_visits / child.visits)
        if bound > top:
            best, top = index, bound
        index = as_int(child.next_sibling)
    return best


@kernel
def _add_child(
    rules: CompiledRules, nodes: Nodes, state: Record, parent_index: int, position: Words
) -> int:
    """For one of the untried moves, at random."""
    parent, listed, untried = nodes[parent_index], rules.listed, 0
    for place in range(list_moves(rules, position, as_bool(False), listed)):
        sibling = parent.first_child
        while sibling and nodes[sibling].action != listed[place]:
            sibling = nodes[sibling].next_sibling
        listed[untried] = listed[place]
        untried += not sibling and listed[place] != NO_ACTION
    index: int = state.size
    state.size += 1
    child = nodes[index]
    child.action, child.sign = listed[random_below(untried, state)], 1 - 2 * mover(rules, position)
    child.parent, child.next_sibling = parent_index, parent.first_child
    parent.first_child, parent.is_expanded = index, untried == 1
    return index


@kernel
def _simulate(
    rules: CompiledRules, nodes: Nodes, state: Record, given: Words, simulations: int
) -> None:
    root, position = rules.spare[0], rules.spare[1]
    enter(rules, given, root)
    for _ in range(simulations):
        index, result, is_new = as_int(0), UNDECIDED, False
        copy_words(root, position)
        while result == UNDECIDED and not is_new:
            is_new = not nodes[index].is_expanded
            if is_new:
                index = _add_child(rules, nodes, state, index, position)
            else:
                index = _most_promising_child(nodes, nodes[index])
            result = play(rules, position, as_int(nodes[index].action), position, as_bool(False))
        if result == UNDECIDED:
            result = roll_out(rules, position, state)
        while index >= 0:
            nodes[index].visits += 1
            nodes[index].total += result * nodes[index].sign
            index = as_int(nodes[index].parent)


def best_action(rules: CompiledRules, position: Words, simulations: int, seed: int) -> int:
    """For one unfinished position."""
    nodes = np.zeros(simulations + 1, NODE)
    nodes["parent"][0], state = -1, np.array([(1, seed % 2**64)], _STATE)[0]
    for done in range(0, simulations, _SIMULATIONS_A_CALL):
        _simulate(rules, nodes, state, position, min(_SIMULATIONS_A_CALL, simulations - done))
    children = nodes[: state["size"]][nodes["parent"][: state["size"]] == 0]
    return int(children["action"][children["visits"].argmax()])
