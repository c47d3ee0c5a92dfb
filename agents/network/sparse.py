"""The built-in MLP without torch: int8 weights, and no work for inputs that are zero.

Most features are 0 and most hidden units are switched off by their ReLU, so a layer is a sum
of a few rows of its weights. That is as fast for one position as for a batch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.design import Design
from agents.network.features import list_active
from agents.network.sharing import layer_sharing
from agents.network.simd import TILE, add_rows, positive_lanes, sum_rows
from stackers_env.compiled.bits import lowest, without_lowest
from stackers_env.compiled.jit import as_int, kernel
from stackers_env.compiled.rules import Position, playable
from stackers_env.geometry import CELLS, PEGS

Floats = NDArray[np.float32]


class Layers(NamedTuple):
    """Layers of one shape, with their outputs cut into tiles of 64."""

    weights: NDArray[np.int8]  # [layers, tiles, inputs, TILE]
    scales: Floats  # what a step of 1 is worth: by input, but in the first layer by output
    biases: Floats  # [layers, tiles, TILE]


class Scratch(NamedTuple):
    rows: NDArray[np.int32]  # the inputs of the next layer that are not zero
    factors: Floats  # and their values
    stream: Floats  # [tiles, TILE]
    inner: Floats
    outputs: Floats


class SparseNetwork(NamedTuple):
    """Holds scratch space, so each thread needs its own."""

    first: Layers
    blocks: Layers
    head: Layers
    scratch: Scratch
    with_lines: bool


def _tiles(units: int) -> int:
    return -(-units // TILE)


def _quantise(
    layers: list[tuple[Floats, Floats]], inputs: int, tiles: int, over: int = 1
) -> Layers:
    """Weights that differ only along the axis `over` share a scale."""
    weights = np.zeros((len(layers), tiles * TILE, inputs), np.float32)
    biases = np.zeros((len(layers), tiles * TILE), np.float32)
    for index, (weight, bias) in enumerate(layers):
        weights[index, : weight.shape[0], : weight.shape[1]] = weight
        biases[index, : len(bias)] = bias
    scales = np.maximum(np.abs(weights).max(axis=over), np.float32(1e-12)) / np.float32(127)
    steps = np.rint(weights / np.expand_dims(scales, over))
    steps = steps.reshape(-1, tiles, TILE, inputs).swapaxes(2, 3)
    # Aligned, so that each row of a tile is exactly one cache line.
    memory = np.empty(steps.size + TILE, np.int8)
    aligned = memory[-memory.ctypes.data % TILE :][: steps.size].reshape(steps.shape)
    aligned[:] = steps
    return Layers(aligned, scales, biases.reshape(-1, tiles, TILE))


def compile_network(design: Design, weights: Mapping[str, NDArray[Any]]) -> SparseNetwork:
    first, *blocks, head = (
        (weights[f"layers.{n}.weight"][sharing.weight], weights[f"layers.{n}.bias"][sharing.bias])
        for n, sharing in enumerate(layer_sharing(design))
    )
    inputs, tiles, head_tiles = first[0].shape[1], _tiles(design.width), _tiles(CELLS + 3)
    longest = max(inputs, tiles * TILE)
    return SparseNetwork(
        _quantise([first], inputs, tiles, over=2),
        _quantise(blocks, tiles * TILE, tiles),
        _quantise([head], tiles * TILE, head_tiles),
        Scratch(
            np.zeros(longest, np.int32),
            np.zeros(longest, np.float32),
            *(np.zeros((count, TILE), np.float32) for count in (tiles, tiles, head_tiles)),
        ),
        design.features == "lines",
    )


@kernel
def _list_positive(units: Floats, scales: Floats, scratch: Scratch) -> int:
    """Apply ReLU by listing only the units that pass it."""
    size = 0
    for tile in range(len(units)):
        lanes = positive_lanes(units[tile])
        while lanes:
            lane = np.uintp(lowest(lanes))
            row = np.uintp(tile * TILE) + lane
            scratch.rows[np.uintp(size)] = row
            scratch.factors[np.uintp(size)] = units[tile, lane] * scales[row]
            size += 1
            lanes = without_lowest(lanes)
    return size


@kernel
def _add_layer(total: Floats, layers: Layers, index: int, scratch: Scratch, size: int) -> None:
    """Add one layer's response to the `size` inputs listed in `scratch`."""
    for tile in range(len(total)):
        for lane in range(TILE):
            total[tile, lane] += layers.biases[index, tile, lane]
        add_rows(total[tile], layers.weights[index, tile], scratch.rows, scratch.factors, size)


@kernel
def _first_layer(layer: Layers, scratch: Scratch, size: int) -> None:
    """Its inputs are 0 or 1, so it needs no multiplying until the end."""
    for tile in range(len(scratch.stream)):
        units = scratch.stream[tile]
        sum_rows(units, layer.weights[0, tile], scratch.rows, size)
        for lane in range(TILE):
            scale = layer.scales[0, np.uintp(tile * TILE + lane)]
            units[lane] = units[lane] * scale + layer.biases[0, tile, lane]


@kernel
def _clear(units: Floats) -> None:
    for tile in range(len(units)):
        for lane in range(TILE):
            units[tile, lane] = 0


@kernel
def evaluate(network: SparseNetwork, position: Position, logits: Floats) -> float:
    """Write the logits of the pegs that are not full, and return P(win) - P(loss)."""
    scratch, blocks = network.scratch, network.blocks
    only = as_int(0)
    _first_layer(network.first, scratch, list_active(position, network.with_lines, scratch.rows))

    for inner in range(0, len(blocks.weights), 2):
        size = _list_positive(scratch.stream, blocks.scales[inner], scratch)
        _clear(scratch.inner)
        _add_layer(scratch.inner, blocks, inner, scratch, size)
        size = _list_positive(scratch.inner, blocks.scales[inner + 1], scratch)
        _add_layer(scratch.stream, blocks, inner + 1, scratch, size)

    size = _list_positive(scratch.stream, network.head.scales[0], scratch)
    _clear(scratch.outputs)
    _add_layer(scratch.outputs, network.head, only, scratch, size)

    cells = playable(position)
    while cells:
        logits[lowest(cells) % PEGS] = scratch.outputs[0, lowest(cells)]
        cells = without_lowest(cells)
    win, tie, loss = scratch.outputs[1, 0], scratch.outputs[1, 1], scratch.outputs[1, 2]
    top = max(win, tie, loss)
    win, tie, loss = np.exp(win - top), np.exp(tie - top), np.exp(loss - top)
    return float((win - loss) / (win + tie + loss))
