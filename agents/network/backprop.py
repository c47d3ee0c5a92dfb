"""The built-in MLP as the learner runs it on the processor: no work for inputs that are zero.

It gives the outputs and gradients of `CellPolicyMLP`, from the same parameters. A shared layer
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

from agents._support.lanes import LANES, aligned_zeros, load, store, sum_of
from agents.network.config import NetworkConfig
from agents.network.features import SIZES, list_active
from agents.network.sharing import Sharing, layer_sharing
from stackers_env.compiled.bits import lowest, without_lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, playable, position_of
from stackers_env.geometry import CELLS, PEGS

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]

_AT_ONCE = 4  # vectors of outputs that are summed side by side, in registers
_OUTPUTS = PEGS + 3
_FULL = -1  # in place of the cell where a disc would land


class _Active(NamedTuple):
    """A batch's inputs above zero. Those of row `r` lie from `starts[r]` to `starts[r + 1]`."""

    starts: NDArray[np.uintp]
    indices: Indices
    values: Floats


_Saved = tuple[_Active, NDArray[np.uint32], Floats]  # a layer's inputs, places and weights


def _room_for(rows: int, inputs: int) -> _Active:
    most = rows * inputs
    return _Active(np.zeros(rows + 1, np.uintp), np.empty(most, np.int32), np.empty(most, "f4"))


@kernel
def _list_features(discs: Discs, with_lines: bool, active: _Active, wanted: Indices) -> None:
    """`wanted` gets the rows of the head that give each peg's logit, and the outcome's."""
    for row in range(len(discs)):
        position, start = position_of(discs[row, 0], discs[row, 1]), active.starts[row]
        end = start + np.uintp(list_active(position, with_lines, active.indices[start:]))
        active.starts[row + 1] = end
        for entry in range(start, end):
            active.values[entry] = 1
        for output in range(_OUTPUTS):
            wanted[row, output] = _FULL if output < PEGS else CELLS + output - PEGS
        cells = playable(position)
        while cells:
            wanted[row, lowest(cells) % PEGS] = lowest(cells)
            cells = without_lowest(cells)


@kernel
def _list_positive(units: Floats, active: _Active) -> None:
    size = np.uintp(0)
    for row in range(len(units)):
        for unit in range(units.shape[1]):
            active.indices[size], active.values[size] = unit, units[row, unit]
            size += np.uintp(units[row, unit] > 0)
        active.starts[row + 1] = size


@kernel
def _add_products(
    active: _Active, places: NDArray[np.uint32], weights: Floats, out: Floats
) -> None:
    for row in range(len(out)):
        for tile in range(len(places)):
            sums = out[row, tile * _AT_ONCE :]
            a, b, c, d = load(sums[0]), load(sums[1]), load(sums[2]), load(sums[3])
            for entry in range(active.starts[row], active.starts[row + 1]):
                value, at = active.values[entry], places[tile, np.uint32(active.indices[entry])]
                a, b = a + value * load(weights[at[0]]), b + value * load(weights[at[1]])
                c, d = c + value * load(weights[at[2]]), d + value * load(weights[at[3]])
            store(sums[0], a)
            store(sums[1], b)
            store(sums[2], c)
            store(sums[3], d)


@kernel
def _add_gradients(
    active: _Active,
    places: NDArray[np.uint32],
    weights: Floats,
    by_output: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> None:
    """From the gradient by the outputs, add up those by the weights and, if wanted, the inputs."""
    for row in range(len(by_output)):
        for tile in range(len(places)):
            given = by_output[row, tile * _AT_ONCE :]
            a, b, c, d = load(given[0]), load(given[1]), load(given[2]), load(given[3])
            for entry in range(active.starts[row], active.starts[row + 1]):
                value, index = active.values[entry], np.uint32(active.indices[entry])
                at = places[tile, index]
                i, j, k, m = at[0], at[1], at[2], at[3]
                store(by_weight[i], load(by_weight[i]) + value * a)
                store(by_weight[j], load(by_weight[j]) + value * b)
                store(by_weight[k], load(by_weight[k]) + value * c)
                store(by_weight[m], load(by_weight[m]) + value * d)
                if len(by_input):
                    half = a * load(weights[i]) + b * load(weights[j])
                    whole = half + (c * load(weights[k]) + d * load(weights[m]))
                    by_input[row, index] += sum_of(whole)


@kernel
def _head_outputs(units: Floats, wanted: Indices, head: Floats, bias: Floats, out: Floats) -> None:
    for row in range(len(units)):
        for output in range(_OUTPUTS):
            index = wanted[row, output]
            if index != _FULL:
                total = load(head[index, 0]) * load(units[row, 0])
                for part in range(1, units.shape[1]):
                    total = total + load(head[index, part]) * load(units[row, part])
                out[row, output] = bias[index] + sum_of(total)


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
        for output in range(_OUTPUTS):
            index, given = wanted[row, output], by_output[row, output]
            if index != _FULL and given != 0:
                by_bias[index] += given
                for part in range(units.shape[1]):
                    of_head, of_unit = by_head[index, part], by_unit[row, part]
                    store(of_head, load(of_head) + given * load(units[row, part]))
                    store(of_unit, load(of_unit) + given * load(head[index, part]))


def _vectors(values: Floats) -> Floats:
    return values.reshape(len(values), -1, LANES)


class _Layer:
    """Its outputs lie group by group, each group padded with zeros to whole vectors."""

    def __init__(self, sharing: Sharing, is_first: bool) -> None:
        self._units = int(sharing.bias.max()) + 1  # in each group
        sources = sharing.weight[:: self._units].T
        self._inputs, self._groups = sources.shape
        step = LANES * (1 if self._groups % _AT_ONCE == 0 else _AT_ONCE)
        self._padded = -(-self._units // step) * step
        self.width = self._groups * self._padded
        self.columns = np.flatnonzero(np.arange(self.width) % self._padded < self._units)

        vectors = self._padded // LANES
        places = np.zeros((self._inputs if is_first else self.width, self._groups, vectors), "u4")
        rows = slice(None) if is_first else self.columns
        places[rows] = sources[:, :, None] * vectors + np.arange(vectors)
        self._places = places.reshape(len(places), -1, _AT_ONCE).swapaxes(0, 1).copy()

    def forward(self, active: _Active, weight: Floats, bias: Floats, out: Floats) -> _Saved:
        """Adds to `out`, and returns what `backward` needs."""
        block = aligned_zeros((self._inputs, self._padded), np.float32)
        block[:, : self._units] = weight.reshape(self._units, -1).T
        biases = np.zeros((self._groups, self._padded), np.float32)
        biases[:, : self._units] = bias
        out += biases.ravel()
        saved = active, self._places, block.reshape(-1, LANES)
        _add_products(*saved, _vectors(out))
        return saved

    def backward(self, saved: _Saved, by_output: Floats, by_input: Floats) -> list[Floats]:
        """Adds to `by_input`, and returns the gradients by the weights and the biases."""
        by_block = aligned_zeros((self._inputs, self._padded), np.float32)
        _add_gradients(*saved, _vectors(by_output), by_block.reshape(-1, LANES), by_input)
        by_bias = by_output.sum(0).reshape(self._groups, -1).sum(0)
        return [by_block[:, : self._units].T.ravel(), by_bias[: self._units]]


def _positive(units: Floats) -> _Active:
    _list_positive(units, active := _room_for(*units.shape))
    return active


class _Trace(NamedTuple):
    """What a forward pass leaves for the backward one."""

    layers: list[_Saved]
    units: Floats  # that enter the head
    wanted: Indices
    head: Floats


class SparseMLP:
    """Calls a `CellPolicyMLP` on positions. Autograd and optimisers see its own parameters."""

    def __init__(self, design: NetworkConfig, network: nn.Module, threads: int = 1) -> None:
        *trunk, self._head = layer_sharing(design)
        self._layers = [_Layer(sharing, index == 0) for index, sharing in enumerate(trunk)]
        self._features = design.features
        self._parameters = list(network.parameters())
        self.threads = threads
        self.map: Any = map if threads == 1 else ThreadPoolExecutor(threads).map

    def __call__(self, discs: Discs) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = _Pass.apply(self, discs, *self._parameters)
        return outputs

    def forward(self, parameters: list[Floats], discs: Discs) -> tuple[Floats, _Trace]:
        weights, biases = parameters[::2], parameters[1::2]
        saved: list[_Saved] = []
        size, width = len(discs), self._layers[0].width

        def add_layer(active: _Active, out: Floats) -> Floats:
            n = len(saved)
            saved.append(self._layers[n].forward(active, weights[n], biases[n], out))
            return out

        features, wanted = _room_for(size, SIZES[self._features]), np.empty((size, _OUTPUTS), "i4")
        _list_features(discs, self._features == "lines", features, wanted)
        stream = add_layer(features, aligned_zeros((size, width), np.float32))
        while len(saved) < len(self._layers):
            inner = add_layer(_positive(stream), aligned_zeros((size, width), np.float32))
            add_layer(_positive(inner), stream)

        head = aligned_zeros((len(self._head.bias), width), np.float32)
        head[:, self._layers[0].columns] = weights[-1][self._head.weight]
        at_head = _vectors(np.maximum(stream, 0, out=stream)), wanted, _vectors(head)
        outputs = np.zeros((size, _OUTPUTS), np.float32)
        _head_outputs(*at_head, biases[-1][self._head.bias], outputs)
        return outputs, _Trace(saved, *at_head)

    def backward(self, trace: _Trace, by_output: Floats) -> list[Floats]:
        """The gradient by each parameter."""
        (saved, units, wanted, head), layers = trace, self._layers
        shape = len(units), layers[0].width
        by_stream, by_head = aligned_zeros(shape, np.float32), aligned_zeros(head.shape, np.float32)
        by_bias = np.zeros(len(head), np.float32)
        _head_gradients(units, wanted, head, by_output, by_head, by_bias, _vectors(by_stream))
        by_stream *= units.reshape(shape) > 0
        by_head = by_head.reshape(len(head), -1)[:, layers[0].columns]
        gradients = [
            np.bincount(places.ravel(), values.ravel()).astype(np.float32)
            for places, values in zip(self._head, (by_head, by_bias), strict=True)
        ]
        for outer in range(len(saved) - 1, 0, -2):
            by_inner = aligned_zeros(shape, np.float32)
            gradients[:0] = layers[outer].backward(saved[outer], by_stream, by_inner)
            gradients[:0] = layers[outer - 1].backward(saved[outer - 1], by_inner, by_stream)
        return layers[0].backward(saved[0], by_stream, by_stream[:0]) + gradients


class _Pass(torch.autograd.Function):
    """Each thread takes a share of the batch's rows, and their gradients are added up."""

    @staticmethod
    def forward(context: Any, mlp: SparseMLP, discs: Discs, *parameters: Tensor) -> Any:
        forward = partial(mlp.forward, [parameter.numpy() for parameter in parameters])
        shares = np.array_split(discs, min(mlp.threads, len(discs)))
        context.mlp, (parts, context.traces) = mlp, zip(*mlp.map(forward, shares), strict=True)
        outputs = np.split(np.concatenate(parts), [PEGS], axis=1)
        return tuple(torch.from_numpy(output.copy()) for output in outputs)

    @staticmethod
    def backward(context: Any, *by_outputs: Tensor) -> tuple[Tensor | None, ...]:
        mlp, by_output = context.mlp, torch.cat(by_outputs, dim=1).contiguous().numpy()
        shares = mlp.map(
            mlp.backward, context.traces, np.array_split(by_output, len(context.traces))
        )
        gradients = (reduce(np.add, parts) for parts in zip(*shares, strict=True))
        return None, None, *map(torch.from_numpy, gradients)
