"""The built-in MLP without torch: int8 weights, and no work for inputs that are zero.

Most features are 0 and most hidden units are switched off by their ReLU, so a layer is a sum
of a few rows of its weights. That is as fast for one position as for a batch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents._support.lanes import aligned, aligned_zeros, load, prefetch, store
from agents.network.config import NetworkConfig
from agents.network.features import DETAIL, list_active
from agents.network.int8.simd import (
    TILE,
    pack_for_summing,
    pack_for_weighing,
    positive_lanes,
    sum_rows,
    weigh_rows,
)
from agents.network.sharing import layer_sharing
from stackers_env.compiled.bits import Bits, hash_pair, lowest, without_lowest
from stackers_env.compiled.jit import as_int, kernel
from stackers_env.compiled.rules import Position, playable
from stackers_env.geometry import CELLS, PEGS

Floats = NDArray[np.float32]

_FULL_SHARE = np.float32(32767)  # the largest int16
_MEMO = np.dtype(
    [("me", "u8"), ("you", "u8"), ("version", "u4"), ("value", "f4"), ("logits", "f4", PEGS)],
    align=True,
)
_MEMO_SIZE = 1 << 16


class Layers(NamedTuple):
    """Layers of one shape, with their outputs cut into tiles of 64.

    Shared weights repeat whole rows of a tile. Keeping each just once lets a wide network stay in
    the processor's cache.
    """

    rows: NDArray[np.int8]  # [rows, TILE]
    places: NDArray[np.int32]  # [layers, inputs, tiles]: where in `rows` each input's weights start
    scales: Floats  # what a step of 1 is worth: by input, but in the first layer by output
    biases: Floats  # [layers, tiles * TILE]


class Scratch(NamedTuple):
    rows: NDArray[np.int32]  # the inputs of the next layer that are not zero
    factors: Floats  # the values of all its inputs
    shares: NDArray[np.int16]  # and those as parts of `_FULL_SHARE`
    stream: Floats  # [tiles * TILE]
    inner: Floats


class Int8Network(NamedTuple):
    """Holds scratch space, so each thread needs its own."""

    first: Layers
    blocks: Layers
    head: Floats  # [cells and outcomes, tiles * TILE]
    head_biases: Floats
    scratch: Scratch
    memos: NDArray[np.void]  # recent results: a search meets much of the last move's tree again
    detail: int  # of its features
    version: int = 1  # a memo with any other is from earlier weights, or empty

    @kernel
    def prefetch(self, position: Position) -> None:
        """Start fetching the position's memo, so that `evaluate` need not wait for memory."""
        prefetch(self.memos, _memo_slot(position))

    @kernel
    def evaluate(self, position: Position, logits: Floats) -> float:
        """Write the pegs' logits, 0 for a full peg, and return P(win) - P(loss)."""
        memo = self.memos[_memo_slot(position)]
        if memo.me != position.me or memo.you != position.you or memo.version != self.version:
            memo.me, memo.you, memo.version = position.me, position.you, self.version
            memo.value = _forward(self, position, memo.logits)
        store(logits, load(memo.logits))
        return float(memo.value)

    def copy(self) -> "Int8Network":
        """One for another thread, with the same weights."""
        scratch = Scratch(*(aligned(part, part.dtype) for part in self.scratch))
        return self._replace(scratch=scratch, memos=np.zeros(_MEMO_SIZE, _MEMO))

    def with_weights_of(self, newer: "Int8Network") -> "Int8Network":
        """Takes the place of this network. Reusing its memory is much cheaper than a new one."""
        return newer._replace(scratch=self.scratch, memos=self.memos, version=self.version + 1)


def _tiles(units: int) -> int:
    return -(-units // TILE)


def _quantise(
    layers: list[tuple[Floats, Floats]], inputs: int, tiles: int, is_first: bool = False
) -> Layers:
    """Weights that differ only along the axis `over` share a scale."""
    over, pack = (2, pack_for_summing) if is_first else (1, pack_for_weighing)
    weights = np.zeros((len(layers), tiles * TILE, inputs), np.float32)
    biases = np.zeros((len(layers), tiles * TILE), np.float32)
    for index, (weight, bias) in enumerate(layers):
        weights[index, : weight.shape[0], : weight.shape[1]] = weight
        biases[index, : len(bias)] = bias
    scales = np.maximum(np.abs(weights).max(axis=over), np.float32(1e-12)) / np.float32(127)
    steps = (weights / np.expand_dims(scales, over)).swapaxes(1, 2)
    rows = pack(np.ascontiguousarray(steps).reshape(-1, TILE))
    _, firsts, kinds = np.unique(rows.view(f"V{TILE}"), return_index=True, return_inverse=True)
    kept = np.sort(firsts)  # so that an input's rows stay side by side
    places = TILE * np.searchsorted(kept, firsts[kinds]).reshape(-1, inputs, tiles)
    return Layers(
        aligned(rows[kept], np.int8), aligned(places, np.int32), aligned(scales), aligned(biases)
    )


def compile_network(design: NetworkConfig, weights: Mapping[str, NDArray[Any]]) -> Int8Network:
    first, *blocks, head = (
        (weights[f"layers.{n}.weight"][sharing.weight], weights[f"layers.{n}.bias"][sharing.bias])
        for n, sharing in enumerate(layer_sharing(design))
    )
    inputs, tiles = first[0].shape[1], _tiles(design.width)
    return Int8Network(
        _quantise([first], inputs, tiles, is_first=True),
        _quantise(blocks, tiles * TILE, tiles),
        aligned(np.pad(head[0], ((0, 0), (0, tiles * TILE - design.width)))),
        head[1].astype(np.float32),
        Scratch(
            np.zeros(max(inputs, tiles * TILE), np.int32),
            *(aligned_zeros((tiles * TILE,), kind) for kind in ("f4", "i2", "f4", "f4")),
        ),
        np.zeros(_MEMO_SIZE, _MEMO),
        DETAIL[design.features],
    )


@kernel
def _list_positive(units: Floats, rows: NDArray[np.int32]) -> int:
    size = 0
    for start in range(0, len(units), TILE):
        lanes = positive_lanes(units[start:])
        while lanes:
            rows[np.uintp(size)] = start + lowest(lanes)
            size += 1
            lanes = without_lowest(lanes)
    return size


@kernel
def _share_out(units: Floats, scales: Floats, scratch: Scratch) -> np.float32:
    """Apply ReLU and set `scratch.shares`. Returns what all the shares together stand for.

    Factors with a known sum cannot overflow the 16 bits that the rows are added in.
    """
    whole = np.float32(1e-20)
    for unit in range(len(units)):
        scratch.factors[unit] = max(units[unit], np.float32(0)) * scales[unit]
        whole += scratch.factors[unit]
    for unit in range(len(units)):
        scratch.shares[unit] = np.int32(scratch.factors[unit] * (_FULL_SHARE / whole))
    return whole


@kernel
def _add_layer(total: Floats, layers: Layers, index: int, units: Floats, scratch: Scratch) -> None:
    """Add one layer's response to `units`."""
    step = _share_out(units, layers.scales[index], scratch) * np.float32(256) / _FULL_SHARE
    size = _list_positive(units, scratch.rows)
    rounded_off = step * np.float32(size) / np.float32(2)
    for unit in range(len(total)):
        total[unit] += layers.biases[index, unit] + rounded_off
    weigh_rows(total, layers.rows, layers.places[index], scratch.rows, scratch.shares, size, step)


@kernel
def _first_layer(layer: Layers, scratch: Scratch, size: int) -> None:
    """Its inputs are 0 or 1, so it needs no multiplying until the end."""
    units = scratch.stream
    sum_rows(units, layer.rows, layer.places[0], scratch.rows, size)
    for unit in range(len(units)):
        units[unit] = units[unit] * layer.scales[0, unit] + layer.biases[0, unit]


@kernel
def _output(network: Int8Network, index: int) -> np.float32:
    """One output of the head. Only 19 of its 67 are needed, so this one layer is dense."""
    total = network.head_biases[index]
    for unit in range(network.head.shape[1]):
        total += network.head[index, unit] * network.scratch.factors[unit]
    return np.float32(total)


@kernel
def _forward(network: Int8Network, position: Position, logits: Floats) -> float:
    scratch, blocks = network.scratch, network.blocks
    _first_layer(network.first, scratch, list_active(position, network.detail, scratch.rows))
    for inner in range(0, len(blocks.places), 2):
        for unit in range(len(scratch.inner)):
            scratch.inner[unit] = 0
        _add_layer(scratch.inner, blocks, inner, scratch.stream, scratch)
        _add_layer(scratch.stream, blocks, inner + 1, scratch.inner, scratch)
    for unit in range(len(scratch.stream)):
        scratch.factors[unit] = max(scratch.stream[unit], np.float32(0))

    store(logits, 0)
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
def _memo_slot(position: Position) -> Bits:
    return hash_pair(position.me, position.you) % Bits(_MEMO_SIZE)
