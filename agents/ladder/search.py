"""PUCT in integers, with proofs of wins and losses. Values are the first player's."""

import numpy as np
from numpy.typing import NDArray

from agents.classic.bitboard import GAME, POSITION_FIELD, winning_chain
from agents.ladder.network import ONE, Network, evaluate, new_network
from stackers_env.games.gravity.bitboards import (
    Discs,
    Position,
    after_forced_blocks,
    disc_count,
    play,
    position_of,
    read_position,
    safe_moves,
    sensible_moves,
    winning_moves,
    write_position,
)
from stackers_env.games.gravity.chains import NO_CHAIN, ChainStack, new_chain_stack
from stackers_env.games.gravity.game import CELLS, PEGS
from stackers_env.kernels.bits import bit, has, lowest, without_lowest
from stackers_env.kernels.jit import Record, as_int, kernel

_C_PUCT = 700  # in parts of `ONE`, as is the next
_FIRST_PLAY_PENALTY = 170
_NODE = np.dtype(
    [
        POSITION_FIELD,
        ("candidates", "u8"),  # cells not known to lose; none once the node is proved
        *[(name, "i8") for name in ("parent", "cell", "ply", "visit_count", "value_sum", "exact")],
        *[(name, "i4", PEGS) for name in ("child", "prior", "visits", "q")],
    ],
    align=True,
)

Nodes = NDArray[np.void]


@kernel
def _sign(node: Record) -> int:
    """1 if the first player is to move."""
    return int(1 - 2 * (node.ply & 1))


@kernel
def _expand(node: Record, position: Position, network: Network, stack: ChainStack) -> int:
    """Returns the node's value. The root is left unproved, so that its moves are searched."""
    write_position(node, position)
    node.ply = disc_count(position)
    node.visit_count = node.value_sum = node.candidates = node.exact = 0
    if node.parent >= 0:
        if not winning_moves(GAME[0], position) and not safe_moves(GAME[0], position):
            node.exact = -ONE * _sign(node) * (disc_count(position) < CELLS)
            return int(node.exact)
        if winning_moves(GAME[0], position) or winning_chain(position, stack) != NO_CHAIN:
            node.exact = ONE * _sign(node)
            return int(node.exact)
    node.candidates = safe_moves(GAME[0], position)
    for peg in range(PEGS):
        node.child[peg] = node.visits[peg] = 0
    return evaluate(network, position, node.prior) * _sign(node)


@kernel
def _select(node: Record) -> int:
    unvisited = _sign(node) * node.value_sum // node.visit_count - _FIRST_PLAY_PENALTY
    # A square root is rounded alike everywhere.
    scale = as_int(np.sqrt(np.float64(_C_PUCT * _C_PUCT * node.visit_count)))
    best, top, cells = 0, -(2**62), node.candidates
    while cells:
        peg = lowest(cells) % PEGS
        q = node.q[peg] if node.visits[peg] else unvisited
        score = q * ONE + scale * node.prior[peg] // (1 + node.visits[peg])
        if score > top:
            best, top = lowest(cells), score
        cells = without_lowest(cells)
    return best


@kernel
def _back_up(nodes: Nodes, index: int, value: int) -> None:
    while True:
        child = nodes[index]
        child.visit_count, child.value_sum = child.visit_count + 1, child.value_sum + value
        if child.parent < 0:
            return
        index, node = child.parent, nodes[child.parent]
        node.visits[child.cell % PEGS] += 1
        node.q[child.cell % PEGS] = _sign(node) * child.value_sum // child.visit_count
        if child.exact:
            is_win = child.exact * _sign(node) > 0
            node.candidates &= ~node.candidates if is_win else ~bit(child.cell)
            node.exact = 0 if node.candidates else child.exact


@kernel
def _best_cell(nodes: Nodes, network: Network, stack: ChainStack, discs: Discs) -> int:
    """There is at most one simulation for each of `nodes` after the root."""
    root, position = nodes[0], position_of(GAME[0], discs)
    if winning_moves(GAME[0], position) or not without_lowest(safe_moves(GAME[0], position)):
        return int(lowest(sensible_moves(GAME[0], position)))
    chain = winning_chain(position, stack)
    if len(nodes) > 1 and chain != NO_CHAIN:
        return chain
    root.parent = -1
    _back_up(nodes, as_int(0), _expand(root, position, network, stack))
    for fresh in range(1, len(nodes)):
        index, first, value = as_int(0), _select(root), 0
        while nodes[index].candidates:
            node = nodes[index]
            cell = _select(node) if index else first
            if not node.child[cell % PEGS]:
                node.child[cell % PEGS], nodes[fresh].parent, nodes[fresh].cell = fresh, index, cell
                after = after_forced_blocks(GAME[0], play(GAME[0], read_position(node), cell))
                index, value = fresh, _expand(nodes[fresh], after, network, stack)
                break
            index = as_int(node.child[cell % PEGS])
        _back_up(nodes, index, value)  # a node that was met again is a tie
        if root.exact:
            return first  # which wins, or was the last to be refuted
        if root.visits[first % PEGS] > len(nodes) // 2 and has(root.candidates, first):
            break  # no other move can catch up
    best, top, cells = 0, -1, root.candidates
    while cells:
        peg = lowest(cells) % PEGS
        tie_break = ONE + root.q[peg] if root.visits[peg] else root.prior[peg]
        score = 4 * ONE * root.visits[peg] + tie_break
        if score > top:
            best, top = lowest(cells), score
        cells = without_lowest(cells)
    return best


class Search:
    """Each thread needs its own."""

    def __init__(self, simulations: int, network: str) -> None:
        self._memory = (
            np.zeros(simulations + 1, _NODE),
            new_network(network),
            new_chain_stack(GAME[0]),
        )

    def best_peg(self, discs: Discs) -> int:
        """For one unfinished position, `[2]`."""
        return _best_cell(*self._memory, discs) % PEGS
