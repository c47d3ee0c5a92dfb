"""The built-in MLP without torch: int8 weights, and no work for inputs that are zero.

Most features are 0 and most hidden units are switched off by their ReLU, so a layer is a sum
of a few rows of its weights. That is as fast for one position as for a batch.
"""

from copy import deepcopy
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.config import NetworkConfig
from agents.network.features import features_of
from agents.network.features.interface import (
    NO_OUTPUT,
    Features,
    Indices,
    Local,
    Reader,
    read_inputs,
    read_local,
)
from agents.network.int8.simd import (
    TILE,
    pack_for_summing,
    pack_for_weighing,
    positive_lanes,
    sum_channels,
    sum_int16_rows,
    sum_rows,
    weigh_rows,
)
from agents.network.int8.value import ValueLayer, add_value, value_layer
from agents.network.local import CHANNELS, LocalWeights, local_logit, pool
from agents.network.sharing import Sharing, layer_sharing, pool_sharing
from agents.runtime.archive import Arrays
from stackers_env.games.compiled import NO_ACTION, Actions, Words, hash_of
from stackers_env.games.interface import Floats
from stackers_env.kernels.bits import Bits, lowest, without_lowest
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import LANES, aligned, aligned_zeros, load, prefetch, store

_FULL_SHARE = np.float32(32767)  # the largest int16
_MOST_ROWS = 256  # whose sum is sure to fit in 16 bits
# The first layer adds up the rounding errors of about a hundred weights. Where a byte would leave
# steps coarser than this, its weights get two bytes, and steps that are `_FINER` times as fine.
_COARSEST_STEP = 0.012
_FINER = 4
_MEMO_TILES = 1 << 16
_MEMO = np.dtype([("key", "u8"), ("version", "u4"), ("value", "f4"), ("logits", "f4", LANES)])


class Layers(NamedTuple):
    """Layers of one shape, with their outputs cut into tiles of 64.

    Shared weights repeat whole rows of a tile. Keeping each just once lets a wide network stay in
    the processor's cache.
    """

    rows: NDArray[np.int8]  # [rows, TILE]
    places: NDArray[np.int32]  # [layers, inputs, tiles]: where in `rows` each input's weights start
    scales: Floats  # what a step of 1 is worth: by input, but in the first layer by output
    biases: Floats  # [layers, tiles * TILE]
    is_int16: bool = False  # in the same `rows`, so that one compiled search serves both kinds


class Scratch(NamedTuple):
    rows: NDArray[np.int32]  # the inputs of the next layer that are not zero
    outputs: NDArray[np.int32]  # the row of the head for each action
    factors: Floats  # the values of the next layer's inputs
    shares: NDArray[np.int16]  # and those as parts of `_FULL_SHARE`
    stream: Floats  # [tiles * TILE]
    inner: Floats
    local_rows: Indices
    channels: Floats  # [cells, CHANNELS]
    pooled: Floats
    sums: Floats  # of each hidden unit over the orientations

    def copy(self) -> "Scratch":
        return Scratch(*(aligned(part, part.dtype) for part in self))


class Int8Local(NamedTuple):
    """The local layer of a window network."""

    layout: Local
    weights: LocalWeights  # whose table is in int16
    step: np.float32  # what 1 in the table is worth
    mixing: Layers


class Int8Network(NamedTuple):
    """Holds scratch space, so each thread needs its own."""

    reader: Reader
    first: Layers
    local: Int8Local | None
    blocks: Layers
    is_squared: bool  # the activation before the head
    head: Floats  # [rows, tiles * TILE]; the last three are for a win, a tie and a loss
    head_biases: Floats
    value: ValueLayer
    scratch: Scratch
    memos: NDArray[np.void]  # recent results: a search meets much of the last move's tree again
    version: int = 1  # a memo with any other is from earlier weights, or empty

    @kernel
    def prefetch(self, position: Words) -> None:
        """Start fetching the position's memo, so that `evaluate` need not wait for memory."""
        prefetch(self.memos[hash_of(self.reader, position) & Bits(len(self.memos) - 1)], 0)

    @kernel
    def evaluate(self, position: Words, actions: Actions, logits: Floats) -> float:
        """Write the logits of `actions`, and return P(win) - P(loss)."""
        key, tiles = hash_of(self.reader, position), len(actions) // LANES
        memo = self.memos[key & Bits(len(self.memos) - 1)]
        for action in actions:  # a position is asked about with more actions or with fewer
            key += Bits(action)
        if memo[0].key == key and memo[0].version == self.version:
            for tile in range(tiles):
                store(logits[LANES * tile :], load(memo[tile].logits))
        else:
            value = _forward(self, position, actions, logits)
            memo[0].key, memo[0].version, memo[0].value = key, self.version, value
            for tile in range(tiles):
                store(memo[tile].logits, load(logits[LANES * tile :]))
        return float(memo[0].value)

    def copy(self) -> "Int8Network":
        """One for another thread, with the same weights."""
        memos = np.zeros(self.memos.shape, _MEMO)
        return self._replace(reader=deepcopy(self.reader), scratch=self.scratch.copy(), memos=memos)

    def with_weights_of(self, newer: "Int8Network") -> "Int8Network":
        """Takes the place of this network. Reusing its memos is much cheaper than new ones."""
        reused = newer._replace(reader=self.reader, scratch=newer.scratch.copy(), memos=self.memos)
        return reused._replace(version=self.version + 1)


def _new_memos(actions: int) -> NDArray[np.void]:
    """A row for each position, of which there are a power of two."""
    tiles = -(-actions // LANES)
    return np.zeros((_MEMO_TILES >> (tiles - 1).bit_length(), tiles), _MEMO)


class _Plan(NamedTuple):
    """How a layer's parameters become `Layers`. It does not depend on their values."""

    sources: NDArray[np.int32]  # [rows, TILE]: the parameter at each place; -1 where it is padding
    places: NDArray[np.int32]  # [inputs, tiles]


def _plan(sharing: Sharing, inputs: int, width: int) -> _Plan:
    sources = np.full((inputs, width), -1, np.int32)
    sources[: sharing.weight.shape[1], : len(sharing.weight)] = sharing.weight.T
    rows = sources.reshape(-1, TILE)
    _, firsts, kinds = np.unique(rows.view(f"V{4 * TILE}"), return_index=True, return_inverse=True)
    kept = np.sort(firsts)  # so that an input's rows stay side by side
    places = TILE * np.searchsorted(kept, firsts[kinds]).reshape(inputs, -1)
    return _Plan(rows[kept], aligned(places, np.int32))


@lru_cache(maxsize=4)
def _plans(config: NetworkConfig, _features: Features, width: int) -> list[_Plan]:
    """Of the first layer, and of any layer in a block. Edited rules have other features."""
    first, *blocks, _ = layer_sharing(config)
    hidden = [_plan(sharing, width, width) for sharing in blocks[:1]]
    return [_plan(first, first.weight.shape[1], width), *hidden]


def _step_sizes(weights: Floats, axis: int) -> Floats:
    return np.asarray(np.maximum(np.abs(weights).max(axis), np.float32(1e-12)) / np.float32(127))


def _padded(rows: list[Floats], width: int) -> Floats:
    table = aligned_zeros((len(rows), width), np.float32)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = row
    return table


def _quantise_first(sharing: Sharing, plan: _Plan, weight: Floats, bias: Floats) -> Layers:
    """Each output has a scale of its own."""
    block, width = weight.reshape(sharing.units, -1), TILE * plan.places.shape[1]
    scales = _step_sizes(block, axis=1)
    is_int16 = bool(scales.mean() > _COARSEST_STEP)
    if is_int16:
        scales /= _FINER
    kind = np.int16 if is_int16 else np.int8
    steps = np.append(np.rint(block / scales[:, None]).astype(kind), kind(0))[plan.sources]
    rows = aligned(steps.view(np.int8) if is_int16 else pack_for_summing(steps), np.int8)
    scales, biases = (_padded([part[sharing.bias]], width) for part in (scales, bias))
    return Layers(rows, plan.places[None] * steps.itemsize, scales, biases, is_int16)


def _quantise_local(local: Local, first: Sharing, width: int, arrays: Arrays) -> Int8Local:
    table, pooling, policy = (arrays[f"local.{name}"] for name in LocalWeights._fields)
    # No cell's sum can then overflow its 16 bits.
    step = max(np.abs(table).max(), 1e-12) / (_FULL_SHARE // np.diff(local.starts).max())
    steps = aligned(np.rint(table / step), np.int16)
    weights = LocalWeights(steps, aligned(pooling), aligned(policy))
    sharing, weight, bias = pool_sharing(first, CHANNELS), "mixing.weight", "mixing.bias"
    plan = _plan(sharing, TILE, width)
    mixing = _quantise_blocks([sharing], plan, [arrays[weight]], [arrays[bias]])
    return Int8Local(local, weights, np.float32(step), mixing)


def _quantise_blocks(
    sharings: list[Sharing], plan: _Plan, weights: list[Floats], biases: list[Floats]
) -> Layers:
    """Each input has a scale of its own."""
    width, count = TILE * plan.places.shape[1], len(sharings)
    rows, scales = aligned_zeros((count, len(plan.sources), TILE), np.int8), []
    for index, (sharing, weight) in enumerate(zip(sharings, weights, strict=True)):
        scales.append(_step_sizes(weight[sharing.weight], axis=0))
        steps = np.append(weight.reshape(sharing.units, -1) / scales[-1], np.float32(0))
        rows[index] = pack_for_weighing(steps[plan.sources])
    places = aligned(np.add.outer(np.arange(count) * plan.sources.size, plan.places), np.int32)
    written_out = [bias[sharing.bias] for sharing, bias in zip(sharings, biases, strict=True)]
    return Layers(
        rows.reshape(-1, TILE), places, _padded(scales, width), _padded(written_out, width)
    )


def compile_network(config: NetworkConfig, arrays: Arrays) -> Int8Network:
    first, *blocks, head = sharings = layer_sharing(config)
    weights, biases = (
        [arrays[f"layers.{n}.{part}"].astype(np.float32) for n in range(len(sharings))]
        for part in ("weight", "bias")
    )
    features, width = features_of(config), -(-len(first.bias) // TILE) * TILE
    plans, local = _plans(config, features, width), features.local
    return Int8Network(
        features.reader(),
        _quantise_first(first, plans[0], weights[0], biases[0]),
        _quantise_local(local, first, width, arrays) if local else None,
        _quantise_blocks(blocks, plans[-1], weights[1:-1], biases[1:-1]),
        config.activation == "squared",
        _padded(list(weights[-1][head.weight]), width),
        biases[-1][head.bias],
        value_layer(first, arrays),
        Scratch(
            np.zeros(max(features.most_active, width), np.int32),
            np.arange(features.actions, dtype=np.int32),
            aligned_zeros((width + LANES,), np.float32),  # as `add_value` reads whole vectors
            aligned_zeros((width,), np.int16),
            aligned_zeros((width,), np.float32),
            aligned_zeros((width,), np.float32),
            np.zeros(local.starts[-1] if local else 0, np.int32),
            aligned_zeros((len(local.cell_kinds) if local else 0, CHANNELS), np.float32),
            aligned_zeros((TILE,), np.float32),
            aligned_zeros((first.units + LANES,), np.float32),
        ),
        _new_memos(features.actions),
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
def _sum_rows(total: Floats, layer: Layers, active: NDArray[np.int32], size: int) -> None:
    if layer.is_int16:
        sum_int16_rows(total, layer.rows, layer.places[0], active, size)
    else:
        sum_rows(total, layer.rows, layer.places[0], active, size)


@kernel
def _first_layer(layer: Layers, scratch: Scratch, size: int) -> None:
    """Its inputs are 0 or 1, so it needs no multiplying until the end."""
    units, most = scratch.stream, _MOST_ROWS // _FINER if layer.is_int16 else _MOST_ROWS
    _sum_rows(units, layer, scratch.rows, min(size, most))
    for start in range(most, size, most):
        _sum_rows(scratch.inner, layer, scratch.rows[start:], min(size - start, most))
        for unit in range(len(units)):
            units[unit] += scratch.inner[unit]
    for unit in range(len(units)):
        units[unit] = units[unit] * layer.scales[0, unit] + layer.biases[0, unit]


@kernel
def _add_local(local: Int8Local | None, reader: Reader, scratch: Scratch) -> None:
    if local is not None:  # which Numba settles as it compiles
        read_local(reader, scratch.local_rows)
        starts, table = local.layout.starts, local.weights.table
        for cell in range(len(scratch.channels)):
            rows, size = scratch.local_rows[starts[cell] :], starts[cell + 1] - starts[cell]
            sum_channels(scratch.channels[cell], table, rows, size, local.step)
        pool(local.layout, local.weights, scratch.channels, scratch.pooled)
        _add_layer(scratch.stream, local.mixing, as_int(0), scratch.pooled, scratch)


@kernel
def _local_output(local: Int8Local | None, scratch: Scratch, action: int) -> np.float32:
    if local is not None:
        return local_logit(local.layout, local.weights, scratch.channels, action)
    return np.float32(0)


@kernel
def _output(network: Int8Network, index: int) -> np.float32:
    """One output of the head. Only a few are needed, so this one layer is dense."""
    total = network.head_biases[index]
    for unit in range(network.head.shape[1]):
        total += network.head[index, unit] * network.scratch.factors[unit]
    return np.float32(total)


@kernel
def _forward(network: Int8Network, position: Words, actions: Actions, logits: Floats) -> float:
    scratch, blocks = network.scratch, network.blocks
    size = read_inputs(network.reader, position, scratch.rows, scratch.outputs)
    _first_layer(network.first, scratch, size)
    _add_local(network.local, network.reader, scratch)
    for inner in range(0, len(blocks.places), 2):
        for unit in range(len(scratch.inner)):
            scratch.inner[unit] = 0
        _add_layer(scratch.inner, blocks, inner, scratch.stream, scratch)
        _add_layer(scratch.stream, blocks, inner + 1, scratch.inner, scratch)
    for unit in range(len(scratch.stream)):
        active = max(scratch.stream[unit], np.float32(0))
        scratch.factors[unit] = active * active if network.is_squared else active

    for place in range(len(actions)):
        row = NO_OUTPUT if actions[place] == NO_ACTION else scratch.outputs[actions[place]]
        logits[place] = 0
        if row != NO_OUTPUT:
            row = as_int(row)
            logits[place] = _output(network, row) + _local_output(network.local, scratch, row)
    first = len(network.head) - 3
    outcome = _output(network, first), _output(network, first + 1), _output(network, first + 2)
    win, tie, loss = add_value(network.value, scratch.factors, scratch.sums, outcome)
    top = max(win, tie, loss)
    win, tie, loss = np.exp(win - top), np.exp(tie - top), np.exp(loss - top)
    return float((win - loss) / (win + tie + loss))
