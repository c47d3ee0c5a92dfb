"""The search's memory: one tree for each game, held in flat arrays.

Move orders that reach the same position share a node, so a "tree" is really an acyclic graph.
Every value is from the side of the player to move at the node that holds it.

A record holds a tile of 16 moves, which vector instructions treat as one. A node with more moves
takes several records in a row. Its index is that of the first, which also holds the node's own
fields. A move is a place in the node's list of actions, as the game gave it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search.settings import SearchSettings
from stackers_env.games.compiled import (
    NO_ACTION,
    UNDECIDED,
    Actions,
    CompiledRules,
    Words,
    hash_of,
    judge,
    list_moves,
    mover,
)
from stackers_env.games.interface import AnyGame
from stackers_env.kernels.bits import NONE, Bits
from stackers_env.kernels.jit import Record, as_int, inlined, kernel
from stackers_env.kernels.lanes import LANES, aligned_zeros, publish

ROOT = 0
NO_MOVE = -1
UNEXPLORED = 0  # as a child or in the table; the root is nobody's child
NOT_MADE = -1  # as the leaf: Python has yet to make the node at the end of the path
ERROR_SLOTS = 512

ERROR = np.dtype([("sum", "f4"), ("count", "f4")])
STEP = np.dtype([("node", "i4"), ("move", "i4")])

STATE = np.dtype(
    [
        ("size", "i8"),  # the next free record
        ("top", "i8"),  # the node from which simulations start
        ("top_depth", "i8"),
        ("simulations", "i8"),
        ("evaluations", "i8"),
        ("leaf", "i8"),  # the node at the end of the current path
        ("depth", "i8"),
        ("quota", "f4"),  # Gumbel: the visits that each contender gets before the next cut
        ("waiting", "?"),  # the leaf needs the network
        ("is_shared", "?"),  # other threads are in this tree too
        ("padding", "u1", 66),  # so that two threads' states never share a cache line
    ],
    align=True,
)

ROOT_TILE = np.dtype(
    [
        ("noise", "f4", LANES),
        ("logits", "f4", LANES),  # the logarithms of the root's prior
        ("scores", "f4", LANES),
        ("contenders", "u8"),  # Gumbel: the moves still in the running
        ("offered", "u8"),  # the moves among which `best_offered` chooses
    ],
    align=True,
)


NODE = np.dtype(
    [
        ("prior", "f4", LANES),
        ("visits", "f4", LANES),
        ("q", "f4", LANES),  # each move's value when it was last tried
        ("child", "i4", LANES),
        ("action", "u2", LANES),
        ("candidates", "u4"),  # the tile's moves worth trying: legal, and not known to lose
        ("tied", "u4"),  # those proved to tie
        ("evaluation", "f4"),  # the network's value
        ("value_sum", "f4"),  # that, plus visits * q over the candidates; but see `greed`
        ("visit_count", "f4"),  # 1, plus the candidates' visits
        ("winning_move", "i4"),
        ("tiles", "i4"),
        ("mover", "i1"),
        ("proved", "i1"),  # 0, or the exact value plus 2: other threads see all of it or none
    ],
    align=True,
)


class Tree(NamedTuple):
    state: Record
    nodes: NDArray[np.void]
    positions: Words  # a row for each node, at the node's index
    table: NDArray[np.int32]  # open addressing, from a position to its node
    errors: NDArray[np.void]  # see correction.py
    root: NDArray[np.void]  # what only the root needs, tile by tile
    path: NDArray[np.void]  # the steps of the current simulation
    rules: CompiledRules
    settings: SearchSettings


class Forest(NamedTuple):
    """`Tree`, with a leading axis on its first seven fields."""

    states: NDArray[np.void]
    nodes: NDArray[np.void]
    positions: Words
    tables: NDArray[np.int32]
    errors: NDArray[np.void]
    roots: NDArray[np.void]
    paths: NDArray[np.void]
    rules: CompiledRules
    settings: SearchSettings


def tiles_for(game: AnyGame) -> int:
    return -(-game.actions // LANES)


def new_forest(game: AnyGame, trees: int, settings: SearchSettings) -> Forest:
    capacity = settings.simulations + 1  # a simulation adds one node at most
    tiles, rules = tiles_for(game), game.compiled_rules()
    longest_path = min(game.most_moves, capacity)
    return Forest(
        np.zeros(trees, STATE),
        aligned_zeros((trees, capacity * tiles), NODE),
        aligned_zeros((trees, capacity * tiles, rules.spare.shape[1]), np.uint64),
        np.zeros((trees, 1 << (2 * capacity).bit_length()), np.int32),
        np.zeros((trees, 2 * ERROR_SLOTS * settings.corrections), ERROR),
        np.zeros((trees, tiles), ROOT_TILE),
        np.zeros((trees, longest_path + 1), STEP),
        rules,
        settings,
    )


def forest_bytes(game: AnyGame, trees: int, simulations: int) -> int:
    record = NODE.itemsize + game.compiled_rules().spare[0].nbytes
    return trees * (simulations + 2) * (tiles_for(game) * record + 24)


def scratch_for(forest: Forest) -> tuple[Actions, NDArray[np.float32]]:
    """Room for one node's actions and logits, in whole tiles."""
    size = LANES * forest.roots.shape[1]
    return np.zeros(size, np.uint16), np.zeros(size, np.float32)


@inlined
def tree_of(forest: Forest, row: int) -> Tree:
    return Tree(
        forest.states[row],
        forest.nodes[row],
        forest.positions[row],
        forest.tables[row],
        forest.errors[row],
        forest.roots[row],
        forest.paths[row],
        forest.rules,
        forest.settings,
    )


@kernel
def locate(index: int, move: int) -> tuple[Bits, Bits]:
    """The record that holds a node's move, and the move's lane in it."""
    return Bits(index) + Bits(move) // Bits(LANES), Bits(move) % Bits(LANES)


@kernel
def value_of(node: Record) -> np.float32:
    return np.float32(node.proved - 2 if node.proved else node.value_sum / node.visit_count)


@kernel
def prove(node: Record, value: float, winning_move: int) -> None:
    node.proved, node.winning_move = value + 2, winning_move


@kernel
def action_of(tree: Tree, index: int, move: int) -> int:
    record, lane = locate(index, move)
    return as_int(tree.nodes[record].action[lane])


@kernel
def add_node(tree: Tree, actions: Actions, to_move: int, result: int) -> int:
    """A new node with these moves. `result` is the first player's, if the game is over."""
    index: int = tree.state.size
    node = tree.nodes[index]
    node.tiles, node.mover = max(1, (len(actions) + LANES - 1) // LANES), to_move
    node.value_sum, node.visit_count, node.proved, node.winning_move = 0, 0, 0, NO_MOVE
    tree.state.size += node.tiles
    for tile in range(node.tiles):
        edges, first, candidates = tree.nodes[index + tile], LANES * tile, NONE
        for lane in range(LANES):
            edges.prior[lane] = edges.visits[lane] = edges.q[lane] = 0
            edges.child[lane], edges.action[lane] = UNEXPLORED, NO_ACTION
        for lane in range(min(len(actions) - first, LANES)):
            edges.action[lane] = action = actions[np.uintp(first + lane)]
            candidates |= Bits(action != NO_ACTION) << Bits(lane)
        edges.candidates, edges.tied = candidates, 0
    if result != UNDECIDED:
        prove(node, np.float64(result * (1 - 2 * to_move)), as_int(NO_MOVE))
    return index


@kernel
def add_position(tree: Tree, result: int) -> int:
    """A new node for the position in the next free row. Tactics may prove its value at once."""
    rules, position, has_tactics = (
        tree.rules,
        tree.positions[tree.state.size],
        tree.settings.knowledge,
    )
    size = list_moves(rules, position, has_tactics, rules.listed)
    index = add_node(tree, rules.listed[:size], mover(rules, position), result)
    if has_tactics and result == UNDECIDED:
        value, move = judge(rules, position, tree.settings.chains)
        if value != UNDECIDED:
            prove(tree.nodes[index], np.float64(value), move if value > 0 else as_int(NO_MOVE))
    publish()
    return index


@kernel
def holds(tree: Tree, index: int, position: Words) -> bool:
    difference = NONE
    for word in range(len(position)):
        difference |= tree.positions[index, word] ^ position[word]
    return bool(difference == NONE)


@kernel
def find_node(tree: Tree, position: Words) -> tuple[int, int]:
    """The position's node, or `UNEXPLORED`, and its slot in the table."""
    wrap = len(tree.table) - 1
    slot = as_int(hash_of(tree.rules, position) & Bits(wrap))
    while True:
        index = as_int(tree.table[slot])
        if index == UNEXPLORED or holds(tree, index, position):
            return index, slot
        slot = (slot + 1) & wrap


@kernel
def find_or_add_position(tree: Tree, result: int) -> int:
    index, slot = as_int(UNEXPLORED), as_int(0)
    if tree.settings.transpositions:
        index, slot = find_node(tree, tree.positions[tree.state.size])
    if index == UNEXPLORED:
        index = tree.table[slot] = add_position(tree, result)
    return index
