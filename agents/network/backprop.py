"""The built-in MLP as the learner runs it on the processor: no work for inputs that are zero.

It gives the outputs and gradients of `ResidualMLP`, from the same parameters. A shared layer
repeats one block of weights for each orientation of the board, with its inputs reordered. So the
sums read that block alone, and the gradient goes straight back into it.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agents.network.config import NetworkConfig
from agents.network.features import features_of
from agents.network.features.interface import (
    NO_OUTPUT,
    Indices,
    Local,
    Reader,
    read_inputs,
    read_local,
)
from agents.network.local import CHANNELS, LocalWeights, local_backward, local_forward
from agents.network.sharing import Sharing, layer_sharing, pool_sharing
from stackers_env.games.interface import Floats, Packed
from stackers_env.kernels.jit import inlined, kernel
from stackers_env.kernels.lanes import LANES, aligned_zeros, at_least, load, store, sum_of, where

Places = NDArray[np.uint32]  # for each tile of outputs and each input, four vectors of weights

_AT_ONCE = 4  # vectors of outputs that are summed side by side, in registers
_NOTHING = np.zeros((0, 0, LANES), np.float32)


class _Active(NamedTuple):
    """A batch's inputs above zero. Those of row `r` lie from `starts[r]` to `starts[r + 1]`."""

    starts: NDArray[np.uintp]
    indices: Indices
    values: Floats


def _room_for(rows: int, inputs: int) -> _Active:
    most = rows * inputs
    return _Active(np.zeros(rows + 1, np.uintp), np.empty(most, np.int32), np.empty(most, "f4"))


@kernel
def _list_features(
    reader: Reader, packed: Packed, active: _Active, wanted: Indices, local_rows: Indices
) -> None:
    """`wanted` gets the row of the head that gives each action's logit."""
    for row in range(len(packed)):
        start = active.starts[row]
        end = start + np.uintp(
            read_inputs(reader, packed[row], active.indices[start:], wanted[row])
        )
        read_local(reader, local_rows[row])
        active.starts[row + 1] = end
        for entry in range(start, end):
            active.values[entry] = 1


@kernel
def _list_positive(units: Floats, active: _Active) -> None:
    size = np.uintp(0)
    for row in range(len(units)):
        for unit in range(units.shape[1]):
            active.indices[size], active.values[size] = unit, units[row, unit]
            size += np.uintp(units[row, unit] > 0)
        active.starts[row + 1] = size


@inlined
def _four(vectors: Floats) -> tuple[Any, ...]:
    return load(vectors[0]), load(vectors[1]), load(vectors[2]), load(vectors[3])


@inlined
def _add_four(totals: Floats, at: Places, factor: float, four: tuple[Any, ...]) -> None:
    i, j, k, m = at[0], at[1], at[2], at[3]
    store(totals[i], load(totals[i]) + factor * four[0])
    store(totals[j], load(totals[j]) + factor * four[1])
    store(totals[k], load(totals[k]) + factor * four[2])
    store(totals[m], load(totals[m]) + factor * four[3])


@kernel
def _products(
    active: _Active, places: Places, weights: Floats, biases: Floats, skipped: Floats, out: Floats
) -> None:
    """`skipped` is what a residual connection adds, or is empty."""
    for row in range(len(out)):
        for tile in range(len(places)):
            first = tile * _AT_ONCE
            a, b, c, d = _four(biases[first:])
            if len(skipped):
                e, f, g, h = _four(skipped[row, first:])
                a, b, c, d = a + e, b + f, c + g, d + h
            for entry in range(active.starts[row], active.starts[row + 1]):
                value, at = active.values[entry], places[tile, np.uint32(active.indices[entry])]
                a, b = a + value * load(weights[at[0]]), b + value * load(weights[at[1]])
                c, d = c + value * load(weights[at[2]]), d + value * load(weights[at[3]])
            for offset, total in enumerate((a, b, c, d)):
                store(out[row, first + offset], total)


@kernel
def _gradients_over_inputs(
    active: _Active,
    places: Places,
    weights: Floats,
    by_output: Floats,
    by_weight: Floats,
    by_active: Floats,
) -> None:
    """Add up the gradients by the weights and, if wanted, by the active inputs."""
    for row in range(len(by_output)):
        for tile in range(len(places)):
            a, b, c, d = given = _four(by_output[row, tile * _AT_ONCE :])
            for entry in range(active.starts[row], active.starts[row + 1]):
                at = places[tile, np.uint32(active.indices[entry])]
                _add_four(by_weight, at, active.values[entry], given)
                if len(by_active):
                    half = a * load(weights[at[0]]) + b * load(weights[at[1]])
                    whole = half + (c * load(weights[at[2]]) + d * load(weights[at[3]]))
                    by_active[entry] += sum_of(whole)


@kernel
def _gradients_over_outputs(
    by_output: _Active,
    places: Places,
    transposed: Floats,
    inputs: Floats,
    by_transposed: Floats,
    by_input: Floats,
) -> None:
    """Add up the gradients by the weights and the inputs, going by the few active outputs.

    `inputs` are before the ReLU.
    """
    for row in range(len(inputs)):
        for tile in range(len(places)):
            first = tile * _AT_ONCE
            e, f, g, h = _four(inputs[row, first:])
            units = at_least(e, 0), at_least(f, 0), at_least(g, 0), at_least(h, 0)
            a = b = c = d = 0 * e
            for entry in range(by_output.starts[row], by_output.starts[row + 1]):
                value = by_output.values[entry]
                at = places[tile, np.uint32(by_output.indices[entry])]
                _add_four(by_transposed, at, value, units)
                a, b = a + value * load(transposed[at[0]]), b + value * load(transposed[at[1]])
                c, d = c + value * load(transposed[at[2]]), d + value * load(transposed[at[3]])
            for offset, total in enumerate((a, b, c, d)):
                sums = by_input[row, first + offset]
                store(sums, load(sums) + where(units[offset] > 0, total, 0))


@kernel
def _head_outputs(units: Floats, wanted: Indices, head: Floats, bias: Floats, out: Floats) -> None:
    for row in range(len(units)):
        for output in range(wanted.shape[1]):
            index = wanted[row, output]
            if index != NO_OUTPUT:
                total = load(head[index, 0]) * load(units[row, 0])
                for part in range(1, units.shape[1]):
                    total = total + load(head[index, part]) * load(units[row, part])
                out[row, output] += bias[index] + sum_of(total)


@kernel
def _head_gradients(
    units: Floats,
    wanted: Indices,
    head: Floats,
    by_output: Floats,
    by_head: Floats,
    by_bias: Floats,
    by_unit: Floats,
) -> None:
    for row in range(len(units)):
        for output in range(wanted.shape[1]):
            index, given = wanted[row, output], by_output[row, output]
            if index != NO_OUTPUT and given != 0:
                by_bias[index] += given
                for part in range(units.shape[1]):
                    of_head, of_unit = by_head[index, part], by_unit[row, part]
                    store(of_head, load(of_head) + given * load(units[row, part]))
                    store(of_unit, load(of_unit) + given * load(head[index, part]))


class _Layer:
    """Its outputs lie group by group, each group padded with zeros to whole vectors."""

    def __init__(self, sharing: Sharing, is_first: bool) -> None:
        self._units = sharing.units
        sources = sharing.weight[:: self._units].T
        self._inputs, self._groups = sources.shape
        self._transposed = sharing.weight.T[: self._units].ravel()
        step = LANES * (1 if self._groups % _AT_ONCE == 0 else _AT_ONCE)
        self._padded = -(-self._units // step) * step
        self.width = self._groups * self._padded
        self.columns = np.flatnonzero(np.arange(self.width) % self._padded < self._units)

        vectors = self._padded // LANES
        places = np.zeros((self._inputs if is_first else self.width, self._groups, vectors), "u4")
        rows = slice(None) if is_first else self.columns
        places[rows] = sources[:, :, None] * vectors + np.arange(vectors)
        self._places = places.reshape(len(places), -1, _AT_ONCE).swapaxes(0, 1).copy()

    def _block(self, weight: Floats) -> Floats:
        block = aligned_zeros((self._inputs, self._padded), np.float32)
        block[:, : self._units] = weight.reshape(self._units, -1).T
        return block.reshape(-1, LANES)

    def _unblock(self, block: Floats) -> Floats:
        return block.reshape(self._inputs, -1)[:, : self._units].T.ravel()

    def _by_bias(self, by_unit: NDArray[Any]) -> Floats:
        return np.asarray(by_unit.reshape(self._groups, -1).sum(0)[: self._units], np.float32)

    def pooled(self, outputs: Floats) -> Floats:
        """`[n, units]`: each unit's sum over the groups."""
        groups = torch.from_numpy(outputs).view(len(outputs), self._groups, -1)
        return groups.sum(1).numpy()[:, : self._units]

    def spread(self, by_pooled: Floats) -> Floats:
        """The gradient by the outputs, from that by `pooled`."""
        by_output = aligned_zeros((len(by_pooled), self._groups, self._padded), np.float32)
        by_output[:, :, : self._units] = by_pooled[:, None]
        return by_output.reshape(len(by_pooled), -1, LANES)

    def forward(self, active: _Active, weight: Floats, bias: Floats, skipped: Floats) -> Floats:
        biases = np.zeros((self._groups, self._padded), np.float32)
        biases[:, : self._units] = bias
        out = aligned_zeros((len(active.starts) - 1, self.width // LANES, LANES), np.float32)
        _products(
            active, self._places, self._block(weight), biases.reshape(-1, LANES), skipped, out
        )
        return out

    def backward(
        self, active: _Active, weight: Floats, by_output: Floats, by_active: Floats
    ) -> list[Floats]:
        """Adds to `by_active`, and returns the gradients by the weights and the biases."""
        block = self._block(weight)
        by_block = aligned_zeros(block.shape, np.float32)
        _gradients_over_inputs(active, self._places, block, by_output, by_block, by_active)
        return [self._unblock(by_block), self._by_bias(by_output.sum(0))]

    def backward_from_few(
        self, inputs: Floats, weight: Floats, by_output: _Active, by_input: Floats
    ) -> list[Floats]:
        """Likewise, for a hidden layer. Its transpose shares its weights in the same pattern."""
        block = self._block(weight[self._transposed])
        by_block, by_weight = aligned_zeros(block.shape, np.float32), np.empty_like(weight)
        _gradients_over_outputs(by_output, self._places, block, inputs, by_block, by_input)
        by_weight[self._transposed] = self._unblock(by_block)
        by_unit = np.bincount(by_output.indices, by_output.values, self.width)
        return [by_weight, self._by_bias(by_unit)]


def _positive(units: Floats) -> _Active:
    units = units.reshape(len(units), -1)
    _list_positive(units, active := _room_for(*units.shape))
    size = active.starts[-1]
    return _Active(active.starts, active.indices[:size], active.values[:size])


class _LocalPass:
    """The local layer and the mixing of its pool, for one batch."""

    def __init__(
        self, local: Local, mixing: _Layer, parameters: list[Floats], rows: Indices
    ) -> None:
        *weights, self._weight, self._bias = parameters
        self._mixing, self._given = mixing, (local, LocalWeights(*weights), rows)
        self._channels = np.empty((len(rows), len(local.cell_kinds), CHANNELS), np.float32)

    def forward(self, outputs: Floats) -> Floats:
        """Writes its logits, and returns what it adds to the first layer."""
        size = len(outputs)
        pooled = np.empty((size, CHANNELS), np.float32)
        local_forward(*self._given, self._channels, pooled, outputs)
        starts = CHANNELS * np.arange(size + 1, dtype=np.uintp)
        indices = np.tile(np.arange(CHANNELS, dtype=np.int32), size)
        self._pooled = _Active(starts, indices, pooled.ravel())
        return self._mixing.forward(self._pooled, self._weight, self._bias, _NOTHING)

    def backward(self, by_stream: Floats, by_output: Floats) -> list[Floats]:
        by_pooled = np.zeros((len(by_output), CHANNELS), np.float32)
        by_mixing = self._mixing.backward(self._pooled, self._weight, by_stream, by_pooled.ravel())
        by_weight = LocalWeights(*(aligned_zeros(w.shape, np.float32) for w in self._given[1]))
        by_channel = aligned_zeros(self._channels.shape[1:], np.float32)
        local_backward(*self._given, self._channels, by_pooled, by_output, by_channel, by_weight)
        return [*by_weight, *by_mixing]


class _Trace(NamedTuple):
    """What a forward pass leaves for the backward one."""

    weights: list[Floats]
    features: _Active
    blocks: list[tuple[Floats, _Active]]  # the input of each, and its inner layer's output
    slopes: NDArray[Any]  # of the activation before the head
    at_head: tuple[Floats, Indices, Floats]
    local: _LocalPass | None


class SparseMLP:
    """Calls a `ResidualMLP` on positions. Autograd and optimisers see its own parameters."""

    def __init__(self, config: NetworkConfig, network: nn.Module, threads: int = 1) -> None:
        *trunk, self._head = layer_sharing(config)
        self._layers = [_Layer(sharing, index == 0) for index, sharing in enumerate(trunk)]
        self._features = features_of(config)
        self._mixing = _Layer(pool_sharing(trunk[0], CHANNELS), is_first=True)
        outcomes = len(self._head.bias) - 3 + np.arange(3)
        self._outputs = np.append(np.arange(self._features.actions), outcomes).astype(np.int32)
        self._is_squared = config.activation == "squared"
        self._value: nn.Module | None = getattr(network, "value", None)
        self._parameters = [p for n, p in network.named_parameters() if not n.startswith("value.")]
        self.threads = threads
        self.map: Any = map if threads == 1 else ThreadPoolExecutor(threads).map

    def __call__(self, packed: Packed) -> tuple[Tensor, Tensor]:
        logits, outcome, pooled = _Pass.apply(self, packed, *self._parameters)
        return logits, outcome + self._value(pooled) if self._value else outcome

    def forward(self, parameters: list[Floats], packed: Packed) -> tuple[Floats, Floats, _Trace]:
        """The head's outputs, and the hidden units summed over the orientations."""
        own, size = 2 * len(self._layers) + 2, len(packed)  # any further ones are the local layer's
        weights, biases, local = parameters[:own:2], parameters[1:own:2], self._features.local

        def layer(n: int, active: _Active, skipped: Floats = _NOTHING) -> Floats:
            return self._layers[n].forward(active, weights[n], biases[n], skipped)

        features = _room_for(size, self._features.most_active)
        wanted = np.tile(self._outputs, (size, 1))
        rows = np.empty((size, local.starts[-1] if local else 0), np.int32)
        _list_features(self._features.reader(), packed.reshape(size, -1), features, wanted, rows)
        outputs = np.zeros(wanted.shape, np.float32)
        local_pass = _LocalPass(local, self._mixing, parameters[own:], rows) if local else None
        stream = layer(0, features, local_pass.forward(outputs) if local_pass else _NOTHING)
        blocks = []
        for n in range(1, len(self._layers), 2):
            inner = _positive(layer(n, _positive(stream)))
            blocks.append((stream, inner))
            stream = layer(n + 1, inner, stream)

        head = aligned_zeros((len(self._head.bias), self._layers[0].width), np.float32)
        head[:, self._layers[0].columns] = weights[-1][self._head.weight]
        units = np.maximum(stream, 0, out=stream)
        slopes = 2 * units if self._is_squared else units > 0
        if self._is_squared:
            units *= units
        at_head = units, wanted, head.reshape(len(head), -1, LANES)
        _head_outputs(*at_head, biases[-1][self._head.bias], outputs)
        trace = _Trace(weights, features, blocks, slopes, at_head, local_pass)
        return outputs, self._layers[0].pooled(units), trace

    def backward(self, trace: _Trace, by_output: Floats, by_pooled: Floats) -> list[Floats]:
        """The gradient by each parameter."""
        weights, features, blocks, slopes, (units, wanted, head), local_pass = trace
        layers = self._layers
        by_stream, by_head = layers[0].spread(by_pooled), aligned_zeros(head.shape, np.float32)
        by_bias = np.zeros(len(head), np.float32)
        _head_gradients(units, wanted, head, by_output, by_head, by_bias, by_stream)
        by_stream *= slopes
        by_head = by_head.reshape(len(head), -1)[:, layers[0].columns]
        gradients = [
            np.bincount(places.ravel(), values.ravel()).astype(np.float32)
            for places, values in zip(self._head, (by_head, by_bias), strict=True)
        ]
        for block, (stream, inner) in reversed([*enumerate(blocks)]):
            n, by_inner = 2 * block + 1, inner._replace(values=np.zeros_like(inner.values))
            outer = layers[n + 1].backward(inner, weights[n + 1], by_stream, by_inner.values)
            gradients[:0] = (
                layers[n].backward_from_few(stream, weights[n], by_inner, by_stream) + outer
            )
        if local_pass:
            gradients += local_pass.backward(by_stream, by_output)
        return layers[0].backward(features, weights[0], by_stream, _NOTHING.ravel()) + gradients


class _Pass(torch.autograd.Function):
    """Each thread takes a share of the batch's rows, and their gradients are added up."""

    @staticmethod
    def forward(context: Any, mlp: SparseMLP, packed: Packed, *parameters: Tensor) -> Any:
        forward = partial(mlp.forward, [parameter.numpy() for parameter in parameters])
        shares = np.array_split(packed, min(mlp.threads, len(packed)))
        outputs, pooled, context.traces = zip(*mlp.map(forward, shares), strict=True)
        context.mlp = mlp
        parts = *np.split(np.concatenate(outputs), [-3], axis=1), np.concatenate(pooled)
        return tuple(torch.from_numpy(part.copy()) for part in parts)

    @staticmethod
    def backward(context: Any, *by_parts: Tensor) -> tuple[Tensor | None, ...]:
        (*by_outputs, by_pooled), mlp, traces = by_parts, context.mlp, context.traces
        given = torch.cat(by_outputs, dim=1).contiguous(), by_pooled
        shares = mlp.map(
            mlp.backward, traces, *(np.array_split(part.numpy(), len(traces)) for part in given)
        )
        gradients = (reduce(np.add, parts) for parts in zip(*shares, strict=True))
        return None, None, *map(torch.from_numpy, gradients)
