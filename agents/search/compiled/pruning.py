"""Cuts a tree down: to the part below a new root, or to its most visited part when it is full."""

import numpy as np
from numpy.typing import NDArray

from agents.search.compiled.tree import ROOT, UNEXPLORED, Tree, find_node
from stackers_env.games.compiled import copy_words
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import LANES, load, store

Indices = NDArray[np.int32]

_MOST_VISITS = 2**22  # float32 stops counting at four times this


@kernel
def _mark(tree: Tree, root: int, least_visits: float, marks: Indices, queue: Indices) -> int:
    """Mark and count the nodes below `root` that moves with enough visits lead to."""
    for index in range(len(marks)):
        marks[index] = 0
    queue[0], done, size = root, 0, 1
    while done < size:
        first = queue[done]
        done += 1
        for edges in tree.nodes[first : first + tree.nodes[first].tiles]:
            for lane in range(LANES):
                child = edges.child[lane]
                if child != UNEXPLORED and edges.visits[lane] >= least_visits and not marks[child]:
                    marks[child], queue[size] = 1, child
                    size += 1
    return size


@kernel
def _move(tree: Tree, old: int, new: int, new_places: Indices) -> None:
    for tile in range(tree.nodes[old].tiles):
        tree.nodes[new + tile] = tree.nodes[old + tile]
        children = tree.nodes[new + tile].child
        for lane in range(LANES):
            children[lane] = new_places[children[lane]]
    copy_words(tree.positions[old], tree.positions[new])
    if new != ROOT:
        tree.table[find_node(tree, tree.positions[new])[1]] = new


@kernel
def prune(tree: Tree, root: int, most_nodes: int, places: Indices, queue: Indices) -> int:
    """Keep `root` and up to `most_nodes` in all, at the front of the array. Returns their records.

    A move whose node goes keeps its visits and its value. `places` and `queue` are scratch.
    """
    least_visits = 0.0
    while _mark(tree, root, least_visits, places, queue) > most_nodes:
        least_visits = max(3.0, 2 * least_visits)
    size = as_int(tree.nodes[root].tiles)
    for index in range(len(places)):
        if places[index]:
            places[index] = size
            size += tree.nodes[index].tiles
    for slot in range(len(tree.table)):
        tree.table[slot] = UNEXPLORED
    _move(tree, root, as_int(ROOT), places)
    for index in range(len(places)):
        if places[index]:
            _move(tree, index, as_int(places[index]), places)
    return size


@kernel
def keep_counts_exact(tree: Tree, size: int) -> None:
    """Halve the visits of the nodes that have the most. Their shares and values stay."""
    index = 0
    while index < size:
        node = tree.nodes[index]
        while node.visit_count > _MOST_VISITS:
            for edges in tree.nodes[index : index + node.tiles]:
                store(edges.visits, load(edges.visits) / 2)
            node.value_sum, node.visit_count = node.value_sum / 2, node.visit_count / 2
        index += node.tiles
