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
from agents.network.simd import TILE, positive_lanes, sum_rows, weigh_rows
from stackers_env.compiled.bits import Bits, hash_pair, lowest, without_lowest
from stackers_env.compiled.jit import as_int, kernel
from stackers_env.compiled.rules import Position, playable
from stackers_env.geometry import CELLS, PEGS

Floats = NDArray[np.float32]

_FULL_SHARE = np.float32(32767)  # the largest int16
_MEMO = np.dtype(
    [("me", "u8"), ("you", "u8"), ("used", "?"), ("value", "f4"), ("logits", "f4", PEGS)],
    align=True,
)
_MEMO_SIZE = 1 << 16


class Layers(NamedTuple):
    """Layers of one shape, with their outputs cut into tiles of 64."""

    weights: NDArray[np.int8]  # [layers, tiles, inputs, TILE]
    scales: Floats  # what a step of 1 is worth: by input, but in the first layer by output
    biases: Floats  # [layers, tiles, TILE]


class Scratch(NamedTuple):
    rows: NDArray[np.int32]  # the inputs of the next layer that are not zero
    factors: Floats  # their values
    shares: NDArray[np.int16]  # and those as parts of `_FULL_SHARE`
    sums: Floats  # [TILE]
    stream: Floats  # [tiles, TILE]
    inner: Floats


class SparseNetwork(NamedTuple):
    """Holds scratch space, so each thread needs its own."""

    first: Layers
    blocks: Layers
    head: Floats  # [cells and outcomes, tiles * TILE]
    head_biases: Floats
    scratch: Scratch
    memos: NDArray[np.void]  # recent results: a search meets much of the last move's tree again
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
    inputs, tiles = first[0].shape[1], _tiles(design.width)
    longest = max(inputs, tiles * TILE)
    return SparseNetwork(
        _quantise([first], inputs, tiles, over=2),
        _quantise(blocks, tiles * TILE, tiles),
        np.pad(head[0], ((0, 0), (0, tiles * TILE - design.width))).astype(np.float32, order="C"),
        head[1].astype(np.float32),
        Scratch(
            np.zeros(longest, np.int32),
            np.zeros(longest, np.float32),
            np.zeros(longest, np.int16),
            *(np.zeros(shape, np.float32) for shape in (TILE, (tiles, TILE), (tiles, TILE))),
        ),
        np.zeros(_MEMO_SIZE, _MEMO),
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
def _add_layer(total: Floats, layers: Layers, index: int, units: Floats, scratch: Scratch) -> None:
    """Add one layer's response to `units`."""
    size = _list_positive(units, layers.scales[index], scratch)
    # Factors with a known sum cannot overflow the 16 bits that the rows are added in.
    whole = np.float32(1e-20)
    for row in range(size):
        whole += scratch.factors[row]
    for row in range(size):
        scratch.shares[row] = np.int32(scratch.factors[row] * (_FULL_SHARE / whole))
    step, rounded_off = whole * np.float32(256) / _FULL_SHARE, np.float32(size / 2)
    for tile in range(len(total)):
        weigh_rows(scratch.sums, layers.weights[index, tile], scratch.rows, scratch.shares, size)
        for lane in range(TILE):
            response = (scratch.sums[lane] + rounded_off) * step
            total[tile, lane] += response + layers.biases[index, tile, lane]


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
def _output(network: SparseNetwork, index: int) -> np.float32:
    """One output of the head. Only 19 of its 67 are needed, so this one layer is dense."""
    total = network.head_biases[index]
    for unit in range(network.head.shape[1]):
        total += network.head[index, unit] * network.scratch.factors[unit]
    return np.float32(total)


@kernel
def _forward(network: SparseNetwork, position: Position, logits: Floats) -> float:
    scratch, blocks = network.scratch, network.blocks
    _first_layer(network.first, scratch, list_active(position, network.with_lines, scratch.rows))
    for inner in range(0, len(blocks.weights), 2):
        _clear(scratch.inner)
        _add_layer(scratch.inner, blocks, inner, scratch.stream, scratch)
        _add_layer(scratch.stream, blocks, inner + 1, scratch.inner, scratch)
    for tile in range(len(scratch.stream)):
        for lane in range(TILE):
            unit = max(scratch.stream[tile, lane], np.float32(0))
            scratch.factors[np.uintp(tile * TILE + lane)] = unit

    for peg in range(PEGS):
        logits[peg] = 0
    cells = playable(position)
    while cells:
        logits[lowest(cells) % PEGS] = _output(network, lowest(cells))
        cells = without_lowest(cells)
    first = as_int(CELLS)
    win, tie, loss = (
        _output(network, first),
        _output(network, first + 1),
        _output(network, first + 2),
    )
    top = max(win, tie, loss)
    win, tie, loss = np.exp(win - top), np.exp(tie - top), np.exp(loss - top)
    return float((win - loss) / (win + tie + loss))


@kernel
def evaluate(network: SparseNetwork, position: Position, logits: Floats) -> float:
    """Write the pegs' logits, 0 for a full peg, and return P(win) - P(loss)."""
    memo = network.memos[hash_pair(position.me, position.you) % Bits(_MEMO_SIZE)]
    if memo.me != position.me or memo.you != position.you or not memo.used:
        memo.me, memo.you, memo.used = position.me, position.you, True
        memo.value = _forward(network, position, memo.logits)
    for peg in range(PEGS):
        logits[peg] = memo.logits[peg]
    return float(memo.value)
