"""Plain UCT: no network and no tactics, just uniformly random games to the end."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.compiled.bits import NONE, bit, has, random_member
from stackers_env.compiled.jit import Record, as_int, kernel
from stackers_env.compiled.rules import Discs, Position, play, playable, position_of
from stackers_env.geometry import PEGS

EXPLORATION = 1.4
_SIMULATIONS_A_CALL = 20_000

_NODE = np.dtype(
    [
        ("untried", "u8"),
        ("visits", "f8"),
        ("total", "f8"),  # of the results for the player who moved here
        ("parent", "i4"),
        ("first_child", "i4"),  # 0 for none: the root is nobody's child
        ("next_sibling", "i4"),
        ("cell", "i1"),
        ("won", "?"),
    ],
    align=True,
)
_STATE = np.dtype([("size", "i8"), ("seed", "u8")])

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
def _add_child(nodes: Nodes, state: Record, parent_index: int, position: Position) -> int:
    index: int = state.size
    state.size += 1
    parent, child = nodes[parent_index], nodes[index]
    cell = random_member(parent.untried, state)
    parent.untried &= ~bit(cell)
    child.cell, child.won = cell, has(position.my_wins, cell)
    child.untried = NONE if child.won else playable(play(position, cell))
    child.parent, child.next_sibling, parent.first_child = parent_index, parent.first_child, index
    return index


@kernel
def _roll_out(position: Position, state: Record) -> int:
    """The result of a random game, for the player to move."""
    result = 1
    while playable(position):
        cell = random_member(playable(position), state)
        if has(position.my_wins, cell):
            return result
        position, result = play(position, cell), -result
    return 0


@kernel
def _simulate(nodes: Nodes, state: Record, discs: Discs, simulations: int) -> None:
    root = position_of(discs[0], discs[1])
    if state.size == 0:
        nodes[0].untried, nodes[0].parent, state.size = playable(root), -1, 1
    for _ in range(simulations):
        index, position = as_int(0), root
        while nodes[index].first_child and not nodes[index].untried:
            index = _most_promising_child(nodes, nodes[index])
            position = play(position, as_int(nodes[index].cell))
        if nodes[index].untried:
            index = _add_child(nodes, state, index, position)
            position = play(position, as_int(nodes[index].cell))
        result = 1 if nodes[index].won else -_roll_out(position, state)
        while index >= 0:
            nodes[index].visits += 1
            nodes[index].total += result
            index, result = as_int(nodes[index].parent), -result


def tree_bytes(simulations: int) -> int:
    return simulations * _NODE.itemsize


def best_peg(discs: Discs, simulations: int, seed: int) -> int:
    """For one unfinished position, `[2]`."""
    nodes, state = np.zeros(simulations + 1, _NODE), np.array([(0, seed % 2**64)], _STATE)[0]
    for done in range(0, simulations, _SIMULATIONS_A_CALL):
        _simulate(nodes, state, discs, min(_SIMULATIONS_A_CALL, simulations - done))
    children = nodes[: state["size"]][nodes["parent"][: state["size"]] == 0]
    return int(children["cell"][children["visits"].argmax()]) % PEGS
