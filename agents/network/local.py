"""The local layer of a window network: a convolution that is looked up.

Each cell has 32 channels: the sum of a row for each window that covers it, after a ReLU. They give
a logit to each of the cell's actions, and their squares are pooled for the hidden layer. This is
the layer in kernels, for the learner and the search. `local_module.py` has it in torch.
"""

from typing import Any, NamedTuple

import numpy as np

from agents.network.features.interface import Indices, Local
from stackers_env.games.interface import Floats
from stackers_env.kernels.jit import inlined, kernel
from stackers_env.kernels.lanes import LANES, at_least, load, store, sum_of, where

CHANNELS = 2 * LANES
POOLED_CELLS = 4  # the pool is the mean over the cells, times this


class LocalWeights(NamedTuple):
    table: Floats  # [rows, CHANNELS]
    pooling: Floats  # [kinds of cell, CHANNELS]: how much more than usual a cell counts
    policy: Floats  # [kinds of action, CHANNELS]


def local_shapes(local: Local) -> dict[str, tuple[int, int]]:
    sizes = local.rows, int(local.cell_kinds.max()) + 1, int(local.action_kinds.max()) + 1
    return {name: (size, CHANNELS) for name, size in zip(LocalWeights._fields, sizes, strict=True)}


@inlined
def _halves(channels: Floats) -> tuple[Any, Any]:
    return load(channels), load(channels[LANES:])


@inlined
def _add(totals: Floats, low: Any, high: Any) -> None:
    store(totals, load(totals) + low)
    store(totals[LANES:], load(totals[LANES:]) + high)


@kernel
def pool(local: Local, weights: LocalWeights, channels: Floats, pooled: Floats) -> None:
    """`channels` is `[cells, CHANNELS]`, and gets its ReLU here."""
    low = high = 0 * load(channels[0])
    for cell in range(len(channels)):
        (a, b), (c, d) = _halves(channels[cell]), _halves(weights.pooling[local.cell_kinds[cell]])
        a, b = at_least(a, 0), at_least(b, 0)
        store(channels[cell], a)
        store(channels[cell, LANES:], b)
        low, high = low + a * a * (1 + c), high + b * b * (1 + d)
    store(pooled, low * (POOLED_CELLS / len(channels)))
    store(pooled[LANES:], high * (POOLED_CELLS / len(channels)))


@kernel
def local_logit(local: Local, weights: LocalWeights, channels: Floats, action: int) -> np.float32:
    if local.action_cells[action] < 0:
        return np.float32(0)
    a, b = _halves(channels[local.action_cells[action]])
    c, d = _halves(weights.policy[local.action_kinds[action]])
    return np.float32(sum_of(a * c + b * d))


@kernel
def local_forward(
    local: Local,
    weights: LocalWeights,
    rows: Indices,
    channels: Floats,
    pooled: Floats,
    logits: Floats,
) -> None:
    """For a batch."""
    for sample in range(len(rows)):
        for cell in range(channels.shape[1]):
            low = high = 0 * load(weights.table[0])
            for entry in range(local.starts[cell], local.starts[cell + 1]):
                a, b = _halves(weights.table[np.uint32(rows[sample, entry])])
                low, high = low + a, high + b
            store(channels[sample, cell], low)
            store(channels[sample, cell, LANES:], high)
        pool(local, weights, channels[sample], pooled[sample])
        for action in range(len(local.action_cells)):
            logits[sample, action] = local_logit(local, weights, channels[sample], action)


@kernel
def local_backward(
    local: Local,
    weights: LocalWeights,
    rows: Indices,
    channels: Floats,
    by_pooled: Floats,
    by_logit: Floats,
    by_channel: Floats,
    by_weight: LocalWeights,
) -> None:
    """Add up the gradients by the weights. `by_channel` is room for one sample's channels."""
    share = POOLED_CELLS / channels.shape[1]
    for sample in range(len(rows)):
        by_low, by_high = _halves(by_pooled[sample])
        for cell in range(channels.shape[1]):
            kind, (a, b) = local.cell_kinds[cell], _halves(channels[sample, cell])
            low, high, (c, d) = (
                share * by_low * a,
                share * by_high * b,
                _halves(weights.pooling[kind]),
            )
            _add(by_weight.pooling[kind], low * a, high * b)
            store(by_channel[cell], 2 * low * (1 + c))
            store(by_channel[cell, LANES:], 2 * high * (1 + d))
        for action in range(len(local.action_cells)):
            cell, kind = local.action_cells[action], local.action_kinds[action]
            given = by_logit[sample, action]
            if cell >= 0 and given != 0:
                (a, b), (c, d) = _halves(channels[sample, cell]), _halves(weights.policy[kind])
                _add(by_weight.policy[kind], given * a, given * b)
                _add(by_channel[cell], given * c, given * d)
        for cell in range(channels.shape[1]):
            (a, b), (low, high) = _halves(channels[sample, cell]), _halves(by_channel[cell])
            low, high = where(a > 0, low, 0), where(b > 0, high, 0)
            for entry in range(local.starts[cell], local.starts[cell + 1]):
                _add(by_weight.table[np.uint32(rows[sample, entry])], low, high)
