"""The MLP's value layer without torch. It is so small that it stays in float32."""

from typing import NamedTuple

import numpy as np

from agents.network.sharing import Sharing
from agents.runtime.archive import Arrays
from stackers_env.games.interface import Floats
from stackers_env.kernels.jit import kernel
from stackers_env.kernels.lanes import LANES, aligned, at_least, load, store, sum_of

Outcome = tuple[np.float32, np.float32, np.float32]


class ValueLayer(NamedTuple):
    """Its units are in tiles of `LANES`. A network with no such layer has no tiles."""

    inner: Floats  # [tiles, inputs, LANES]
    biases: Floats  # [tiles, LANES]
    outer: Floats  # [tiles, 3, LANES]
    groups: int  # of hidden units, one for each orientation


def _in_tiles(rows: Floats) -> Floats:
    padded = np.pad(rows, ((0, -len(rows) % LANES), (0, 0)))
    return aligned(padded.reshape(len(padded) // LANES, LANES, rows.shape[1]).swapaxes(1, 2))


def value_layer(first: Sharing, arrays: Arrays) -> ValueLayer:
    inner = arrays.get("value.inner.weight", np.zeros((0, 0)))
    biases = arrays.get("value.inner.bias", np.zeros(0))
    outer = arrays.get("value.outer.weight", np.zeros((3, 0)))
    return ValueLayer(
        _in_tiles(inner),
        _in_tiles(biases[:, None]).reshape(-1, LANES),
        _in_tiles(outer.T),
        len(first.bias) // first.units,
    )


@kernel
def add_value(layer: ValueLayer, units: Floats, sums: Floats, outcome: Outcome) -> Outcome:
    """Add to the head's logits. `sums` is scratch space, and both arrays have a spare vector."""
    inputs = layer.inner.shape[1]
    for start in range(0, inputs, LANES):
        total = load(units[start:])
        for group in range(1, layer.groups):
            total = total + load(units[group * inputs + start :])
        store(sums[start:], total)
    win, tie, loss = outcome
    for tile in range(len(layer.inner)):
        hidden = load(layer.biases[tile])
        for index in range(inputs):
            hidden = hidden + sums[index] * load(layer.inner[tile, index])
        hidden = at_least(hidden, 0) * at_least(hidden, 0)
        win += sum_of(hidden * load(layer.outer[tile, 0]))
        tie += sum_of(hidden * load(layer.outer[tile, 1]))
        loss += sum_of(hidden * load(layer.outer[tile, 2]))
    return win, tie, loss
