"""The search's memory: one tree for each game, held in flat arrays.

Move orders that reach the same position share a node, so a "tree" is really an acyclic graph.
Every value is from the side of the player to move at the node that holds it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents._support.lanes import aligned_zeros, publish
from agents.classic.threats import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from agents.search.settings import SearchSettings
from stackers_env.compiled.bits import NONE, Bits, hash_pair, lowest
from stackers_env.compiled.jit import Record, as_int, inlined, kernel
from stackers_env.compiled.rules import (
    POSITION_FIELDS,
    Position,
    disc_count,
    pegs_of,
    playable,
    safe_moves,
    sensible_moves,
    winning_moves,
    write_position,
)
from stackers_env.geometry import CELLS, PEGS

ROOT = 0
NO_PEG = -1
UNEXPLORED = 0  # as a child or in the table; the root is nobody's child
ERROR_SLOTS = 512

ERROR = np.dtype([("sum", "f4"), ("count", "f4")])

NODE = np.dtype(
    [
        ("prior", "f4", PEGS),
        ("visits", "f4", PEGS),
        ("q", "f4", PEGS),  # each move's value when it was last tried
        ("child", "i4", PEGS),
        *POSITION_FIELDS,
        ("candidates", "u8"),  # pegs worth trying: not full, and not known to lose
        ("tied", "u8"),  # pegs proved to tie
        ("evaluation", "f4"),  # the network's value
        ("value_sum", "f4"),  # that, plus visits * q over the candidates; but see `greed`
        ("visit_count", "f4"),  # 1, plus the candidates' visits
        ("proved", "i1"),  # 0, or the exact value plus 2: other threads see all of it or none
        ("winning_peg", "i1"),
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("size", "i8"),  # the next free node
        ("top", "i8"),  # the node from which simulations start
        ("top_depth", "i8"),
        ("simulations", "i8"),
        ("leaf", "i8"),  # the node at the end of the current path
        ("waiting", "?"),  # the leaf needs the network
        ("is_shared", "?"),  # other threads are in this tree too
        ("depth", "i8"),
        ("path_nodes", "i4", CELLS),
        ("path_pegs", "i4", CELLS),
        ("noise", "f4", PEGS),
        ("logits", "f4", PEGS),  # the logarithms of the root's prior
        ("contenders", "u8"),  # Gumbel: the root moves still in the running
        ("quota", "f4"),  # Gumbel: the visits that each gets before the next cut
        ("scores", "f4", PEGS),  # scratch
    ],
    align=True,
)


class Tree(NamedTuple):
    state: Record
    nodes: NDArray[np.void]
    table: NDArray[np.int32]  # open addressing, from a position to its node
    errors: NDArray[np.void]  # see correction.py
    chain_stack: ChainStack
    settings: SearchSettings


class Forest(NamedTuple):
    """`Tree`, with a leading axis for the game on its first four fields."""

    states: NDArray[np.void]
    nodes: NDArray[np.void]
    tables: NDArray[np.int32]
    errors: NDArray[np.void]
    chain_stack: ChainStack
    settings: SearchSettings


def new_forest(games: int, settings: SearchSettings) -> Forest:
    capacity = settings.simulations + 1  # a simulation adds one node at most
    return Forest(
        np.zeros(games, STATE),
        aligned_zeros((games, capacity), NODE),
        np.zeros((games, 1 << (2 * capacity).bit_length()), np.int32),
        np.zeros((games, 2 * ERROR_SLOTS * settings.corrections), ERROR),
        new_chain_stack(),
        settings,
    )


def forest_bytes(games: int, simulations: int) -> int:
    return games * (STATE.itemsize + (simulations + 1) * (NODE.itemsize + 16))


@inlined
def tree_of(forest: Forest, game: int) -> Tree:
    return Tree(
        forest.states[game],
        forest.nodes[game],
        forest.tables[game],
        forest.errors[game],
        forest.chain_stack,
        forest.settings,
    )


@kernel
def value_of(node: Record) -> np.float32:
    return np.float32(node.proved - 2 if node.proved else node.value_sum / node.visit_count)


@kernel
def prove(node: Record, value: float, winning_peg: int) -> None:
    node.proved, node.winning_peg = value + 2, winning_peg


@kernel
def _apply_knowledge(tree: Tree, node: Record, position: Position) -> None:
    """Use what we know of the game to prune the node's moves, or to prove its value."""
    node.candidates = pegs_of(sensible_moves(position))
    if winning_moves(position):
        prove(node, 1.0, lowest(node.candidates))
    elif not safe_moves(position):
        prove(node, -1.0, as_int(NO_PEG))
    elif tree.settings.chains:
        cell = winning_chain(position, tree.chain_stack)
        if cell != NO_CHAIN:
            prove(node, 1.0, cell % PEGS)


@kernel
def add_node(tree: Tree, position: Position, lost: bool) -> int:
    """A new node. `lost` says that the move which led here completed a line."""
    index: int = tree.state.size
    tree.state.size += 1
    node = tree.nodes[index]
    write_position(node, position)
    for peg in range(PEGS):
        node.prior[peg] = node.visits[peg] = node.q[peg] = 0
        node.child[peg] = UNEXPLORED
    node.candidates, node.tied = pegs_of(playable(position)), NONE
    node.value_sum, node.visit_count, node.proved, node.winning_peg = 0, 0, 0, NO_PEG
    if lost or disc_count(position) == CELLS:
        prove(node, -1.0 if lost else 0.0, as_int(NO_PEG))
    elif tree.settings.knowledge:
        _apply_knowledge(tree, node, position)
    publish()
    return index


@kernel
def find_node(tree: Tree, me: Bits, you: Bits) -> tuple[int, int]:
    """The position's node, or `UNEXPLORED`, and its slot in the table."""
    wrap = len(tree.table) - 1
    slot = as_int(hash_pair(me, you) & Bits(wrap))
    while True:
        index = as_int(tree.table[slot])
        if index == UNEXPLORED or (tree.nodes[index].me == me and tree.nodes[index].you == you):
            return index, slot
        slot = (slot + 1) & wrap


@kernel
def find_or_add_node(tree: Tree, position: Position, lost: bool) -> int:
    if not tree.settings.transpositions:
        return add_node(tree, position, lost)
    index, slot = find_node(tree, position.me, position.you)
    if index == UNEXPLORED:
        index = tree.table[slot] = add_node(tree, position, lost)
    return index
