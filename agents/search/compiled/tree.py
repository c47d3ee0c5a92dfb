"""The search's memory: one tree for each game, held in flat arrays.

Move orders that reach the same position share a node, so a "tree" is really an acyclic graph.
Every value is from the side of the player to move at the node that holds it.

A record holds a tile of 16 moves, which vector instructions treat as one. A node with more moves
takes several records in a row. Its index is that of the first, which also holds the node's own
fields. On a board a move is a peg. With rules in Python, it is a place among the legal actions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search.settings import SearchSettings
from stackers_env.games.chains import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from stackers_env.games.interface import AnyGame
from stackers_env.games.rules import (
    Cells,
    Position,
    disc_count,
    peg_of,
    pegs_of,
    playable,
    position_field,
    safe_moves,
    sensible_moves,
    winning_moves,
    write_position,
)
from stackers_env.kernels.bits import Bits, bit, hash_pair, lowest
from stackers_env.kernels.jit import Record, as_int, inlined, kernel
from stackers_env.kernels.lanes import LANES, aligned_zeros, publish
from stackers_env.kernels.wide import digest, low_word, read

ROOT = 0
NO_MOVE = -1
UNEXPLORED = 0  # as a child or in the table; the root is nobody's child
NOT_MADE = -1  # as the leaf: Python has yet to make the node at the end of the path
ERROR_SLOTS = 512
WHOLE_TILE = Bits(2**LANES - 1)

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


def _node_dtype(game: Record) -> np.dtype[np.void]:
    fields = [
        ("prior", "f4", LANES),
        ("visits", "f4", LANES),
        ("q", "f4", LANES),  # each move's value when it was last tried
        ("child", "i4", LANES),
        position_field(game),
        ("candidates", "u4"),  # the tile's moves worth trying: legal, and not known to lose
        ("tied", "u4"),  # those proved to tie
        ("evaluation", "f4"),  # the network's value
        ("value_sum", "f4"),  # that, plus visits * q over the candidates; but see `greed`
        ("visit_count", "f4"),  # 1, plus the candidates' visits
        ("winning_move", "i4"),
        ("tiles", "i4"),
        ("mover", "i1"),
        ("proved", "i1"),  # 0, or the exact value plus 2: other threads see all of it or none
    ]
    return np.dtype(fields, align=True)


class Tree(NamedTuple):
    state: Record
    nodes: NDArray[np.void]
    table: NDArray[np.int32]  # open addressing, from a position to its node
    errors: NDArray[np.void]  # see correction.py
    root: NDArray[np.void]  # what only the root needs, tile by tile
    path: NDArray[np.void]  # the steps of the current simulation
    chain_stack: ChainStack
    game: Record
    settings: SearchSettings


class Forest(NamedTuple):
    """`Tree`, with a leading axis on its first six fields."""

    states: NDArray[np.void]
    nodes: NDArray[np.void]
    tables: NDArray[np.int32]
    errors: NDArray[np.void]
    roots: NDArray[np.void]
    paths: NDArray[np.void]
    chain_stack: ChainStack
    game: Record
    settings: SearchSettings


def tiles_for(game: AnyGame) -> int:
    return -(-game.actions // LANES)


def new_forest(game: AnyGame, trees: int, settings: SearchSettings) -> Forest:
    capacity = settings.simulations + 1  # a simulation adds one node at most
    tiles = tiles_for(game)
    longest_path = min(game.most_moves, capacity)
    return Forest(
        np.zeros(trees, STATE),
        aligned_zeros((trees, capacity * tiles), _node_dtype(game.tables)),
        np.zeros((trees, 1 << (2 * capacity).bit_length()), np.int32),
        np.zeros((trees, 2 * ERROR_SLOTS * settings.corrections), ERROR),
        np.zeros((trees, tiles), ROOT_TILE),
        np.zeros((trees, longest_path + 1), STEP),
        new_chain_stack(game.tables),
        game.tables,
        settings,
    )


def forest_bytes(game: AnyGame, trees: int, simulations: int) -> int:
    return trees * (simulations + 2) * (tiles_for(game) * _node_dtype(game.tables).itemsize + 24)


@inlined
def tree_of(forest: Forest, row: int) -> Tree:
    return Tree(
        forest.states[row],
        forest.nodes[row],
        forest.tables[row],
        forest.errors[row],
        forest.roots[row],
        forest.paths[row],
        forest.chain_stack,
        forest.game,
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
def add_blank(tree: Tree, moves: int, mover: int) -> int:
    """A new node, all of whose moves are candidates."""
    index: int = tree.state.size
    node = tree.nodes[index]
    node.tiles, node.mover = max(1, (moves + LANES - 1) // LANES), mover
    node.value_sum, node.visit_count, node.proved, node.winning_move = 0, 0, 0, NO_MOVE
    tree.state.size += node.tiles
    for tile in range(node.tiles):
        edges = tree.nodes[index + tile]
        for lane in range(LANES):
            edges.prior[lane] = edges.visits[lane] = edges.q[lane] = 0
            edges.child[lane] = UNEXPLORED
        edges.candidates, edges.tied = bit(min(moves - LANES * tile, LANES)) - Bits(1), 0
    return index


@kernel
def _apply_tactics(tree: Tree, node: Record, position: Position) -> None:
    """Prove the node's value, if a win or a loss is in sight."""
    game = tree.game
    if winning_moves(game, position):
        prove(node, 1.0, lowest(pegs_of(game, winning_moves(game, position))))
    elif not safe_moves(game, position):
        prove(node, -1.0, as_int(NO_MOVE))
    elif tree.settings.chains:
        cell = winning_chain(position, tree.chain_stack)
        if cell != NO_CHAIN:
            prove(node, 1.0, peg_of(game, cell))


@kernel
def add_node(tree: Tree, position: Position, reward: int) -> int:
    """A new node on a board. `reward` is what the move that led here paid its player."""
    game, discs, has_tactics = tree.game, disc_count(position), tree.settings.knowledge
    index = add_blank(tree, game.pegs, discs & 1)
    node = tree.nodes[index]
    write_position(node, position)
    pegs = pegs_of(
        game, sensible_moves(game, position) if has_tactics else playable(game, position)
    )
    for tile in range(node.tiles):
        tree.nodes[index + tile].candidates = low_word(pegs) & WHOLE_TILE
        pegs >>= Bits(LANES)
    if reward or discs == game.cells:
        prove(node, np.float64(-reward), as_int(NO_MOVE))
    elif has_tactics:
        _apply_tactics(tree, node, position)
    publish()
    return index


@kernel
def holds(node: Record, me: Cells, you: Cells) -> bool:
    return bool(read(node.position, 0) == me and read(node.position, 1) == you)


@kernel
def find_node(tree: Tree, me: Cells, you: Cells) -> tuple[int, int]:
    """The position's node, or `UNEXPLORED`, and its slot in the table."""
    wrap = len(tree.table) - 1
    slot = as_int(hash_pair(digest(me), digest(you)) & Bits(wrap))
    while True:
        index = as_int(tree.table[slot])
        if index == UNEXPLORED or holds(tree.nodes[index], me, you):
            return index, slot
        slot = (slot + 1) & wrap


@kernel
def find_or_add_node(tree: Tree, position: Position, reward: int) -> int:
    index, slot = as_int(UNEXPLORED), as_int(0)
    if tree.settings.transpositions:
        index, slot = find_node(tree, position.me, position.you)
    if index == UNEXPLORED:
        index = tree.table[slot] = add_node(tree, position, reward)
    return index
