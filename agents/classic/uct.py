"""Plain UCT: no network and no tactics, just uniformly random games to the end."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.rules import (
    Discs,
    Position,
    cell_mask,
    no_cells,
    play,
    playable,
    position_of,
    reward,
)
from stackers_env.kernels.bits import has, random_member
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import read, write

EXPLORATION = 1.4
_SIMULATIONS_A_CALL = 20_000

_STATE = np.dtype([("size", "i8"), ("seed", "u8")])

Nodes = NDArray[np.void]


def _node_dtype(game: Record) -> np.dtype[np.void]:
    fields = [
        ("untried", "u8", game["whole"].shape),
        ("visits", "f8"),
        ("total", "f8"),  # of the results for the player who moved here
        ("parent", "i4"),
        ("first_child", "i4"),  # 0 for none: the root is nobody's child
        ("next_sibling", "i4"),
        ("cell", "i2"),
        ("reward", "i1"),  # of the move that led here
    ]
    return np.dtype(fields, align=True)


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
    game: Record, nodes: Nodes, state: Record, parent_index: int, position: Position
) -> int:
    index: int = state.size
    state.size += 1
    parent, child = nodes[parent_index], nodes[index]
    cell = random_member(read(parent.untried, 0), state)
    write(parent.untried, 0, read(parent.untried, 0) & ~cell_mask(game, cell))
    child.cell, child.reward = cell, reward(game, position, cell)
    replies = no_cells(game) if child.reward else playable(game, play(game, position, cell))
    write(child.untried, 0, replies)
    child.parent, child.next_sibling, parent.first_child = parent_index, parent.first_child, index
    return index


@kernel
def _roll_out(game: Record, position: Position, state: Record) -> int:
    """The result of a random game, for the player to move."""
    result = 1
    while playable(game, position):
        cell = random_member(playable(game, position), state)
        if has(position.my_wins, cell):
            return result * reward(game, position, cell)
        position, result = play(game, position, cell), -result
    return 0


@kernel
def _simulate(game: Record, nodes: Nodes, state: Record, discs: Discs, simulations: int) -> None:
    root = position_of(game, discs)
    if state.size == 0:
        write(nodes[0].untried, 0, playable(game, root))
        nodes[0].parent, state.size = -1, 1
    for _ in range(simulations):
        index, position = as_int(0), root
        while nodes[index].first_child and not read(nodes[index].untried, 0):
            index = _most_promising_child(nodes, nodes[index])
            position = play(game, position, as_int(nodes[index].cell))
        if read(nodes[index].untried, 0):
            index = _add_child(game, nodes, state, index, position)
            position = play(game, position, as_int(nodes[index].cell))
        result = as_int(nodes[index].reward) or -_roll_out(game, position, state)
        while index >= 0:
            nodes[index].visits += 1
            nodes[index].total += result
            index, result = as_int(nodes[index].parent), -result


def tree_bytes(game: Record, simulations: int) -> int:
    return simulations * _node_dtype(game).itemsize


def best_peg(game: Record, discs: Discs, simulations: int, seed: int) -> int:
    """For one unfinished position."""
    nodes = np.zeros(simulations + 1, _node_dtype(game))
    state = np.array([(0, seed % 2**64)], _STATE)[0]
    for done in range(0, simulations, _SIMULATIONS_A_CALL):
        _simulate(game, nodes, state, discs, min(_SIMULATIONS_A_CALL, simulations - done))
    children = nodes[: state["size"]][nodes["parent"][: state["size"]] == 0]
    return int(children["cell"][children["visits"].argmax()]) % int(game["pegs"])
