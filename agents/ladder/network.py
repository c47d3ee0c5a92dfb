"""A released network in fixed point, where `ONE` stands for 1."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.classic.bitboard import GAME
from agents.network.checkpoint import SHIPPED, load_checkpoint
from agents.network.features.layout import feature_tables
from agents.network.features.lines import list_active
from agents.network.sharing import layer_sharing
from stackers_env.games.gravity.bitboards import Position, safe_moves
from stackers_env.games.gravity.game import CELLS, PEGS, STACKERS
from stackers_env.kernels.bits import Bits, hash_pair, lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.lanes import aligned

Numbers = NDArray[np.int32]

_BITS = 10
ONE = 1 << _BITS
_DECAY = np.array(list(accumulate(range(12 * 64), lambda x, _: x * 63 // 64, initial=1 << 20)))
_PRIOR_FLOOR = 3
_MEMO = np.dtype([("me", "u8"), ("you", "u8"), ("value", "i8"), ("prior", "i2", PEGS)], align=True)


class Network(NamedTuple):
    """Weights are `[inputs + 1, outputs]`, and the last row is the biases."""

    features: Record
    first: NDArray[np.int16]
    blocks: NDArray[np.int16]  # one such for each layer
    head: NDArray[np.int16]
    memos: NDArray[np.void]
    active: Numbers  # the rest is scratch space
    stream: Numbers
    inner: Numbers
    sums: Numbers
    logits: Numbers  # of each cell, and then of a win, a tie and a loss


@cache
def _weights(name: str) -> tuple[Record, list[NDArray[np.int16]]]:
    checkpoint, layers = load_checkpoint(SHIPPED[name]), []
    for number, sharing in enumerate(layer_sharing(checkpoint.config)):
        weight = checkpoint.weights[f"layers.{number}.weight"][sharing.weight]
        bias = checkpoint.weights[f"layers.{number}.bias"][sharing.bias]
        layers.append(np.rint(np.vstack([weight.T, bias]) * ONE))
    parts = layers[0], np.stack(layers[1:-1]), layers[-1]
    features = feature_tables(STACKERS, checkpoint.config.features)
    return features, [aligned(part, np.int16) for part in parts]


def new_network(name: str) -> Network:
    """Each thread needs its own."""
    features, (first, blocks, head) = _weights(name)
    sizes = len(first), *[first.shape[1]] * 3, head.shape[1]
    memos = np.zeros(1 << 16, _MEMO)
    memos["me"] = 1  # with no disc of the other side's, which no position has
    scratch = (aligned(np.zeros(n), np.int32) for n in sizes)
    return Network(features, first, blocks, head, memos, *scratch)


@kernel
def _decay(distance: int) -> int:
    """In proportion to `exp(-distance / ONE)`, very nearly."""
    return int(_DECAY[min(distance * 64 // ONE, len(_DECAY) - 1)])


@kernel
def _add_layer(
    total: Numbers, weights: NDArray[np.int16], units: Numbers, network: Network
) -> None:
    size, sums = 0, network.sums
    for unit in range(len(units)):
        network.active[size] = unit
        size += units[unit] > 0
    for output in range(len(total)):
        sums[output] = weights[len(units), output] << _BITS
    for index in range(0, size, 2):  # two rows at a time, which halves the stores
        one, other = network.active[index], network.active[min(index + 1, size - 1)]
        first, second = weights[one], weights[other]
        x, y = units[one], np.int32(units[other] * (one != other))
        for output in range(len(total)):
            sums[output] += x * first[output] + y * second[output]
    for output in range(len(total)):
        total[output] += sums[output] >> _BITS


@kernel
def _forward(network: Network, position: Position) -> None:
    stream, inner, logits = network.stream, network.inner, network.logits
    for unit in range(len(stream)):
        stream[unit] = network.first[-1, unit]
    for index in range(list_active(GAME[0], network.features, position, network.active)):
        row = network.first[network.active[index]]
        for unit in range(len(stream)):
            stream[unit] += row[unit]
    for layer in range(0, len(network.blocks), 2):
        inner.fill(0)
        _add_layer(inner, network.blocks[layer], stream, network)
        _add_layer(stream, network.blocks[layer + 1], inner, network)
    logits.fill(0)
    _add_layer(logits, network.head, stream, network)


@kernel
def _judge(memo: Record, logits: Numbers, moves: Bits) -> None:
    top = max(logits[CELLS], logits[CELLS + 1], logits[CELLS + 2])
    win, loss = _decay(top - logits[CELLS]), _decay(top - logits[CELLS + 2])
    memo.value = ONE * (win - loss) // (win + _decay(top - logits[CELLS + 1]) + loss)
    cells, best, total = moves, -(2**31), 0
    while cells:
        best, cells = max(best, logits[lowest(cells)]), without_lowest(cells)
    cells = moves
    while cells:
        logits[lowest(cells)] = _decay((best - logits[lowest(cells)]) * 2 // 3)  # temperature 1.5
        total, cells = total + logits[lowest(cells)], without_lowest(cells)
    while moves:
        memo.prior[lowest(moves) % PEGS] = _PRIOR_FLOOR + ONE * logits[lowest(moves)] // total
        moves = without_lowest(moves)


@kernel
def evaluate(network: Network, position: Position, prior: Numbers) -> int:
    """Write the prior of each peg that is safe, and return the value for the mover."""
    memo = network.memos[hash_pair(position.me, position.you) % Bits(len(network.memos))]
    if memo.me != position.me or memo.you != position.you:
        memo.me, memo.you = position.me, position.you
        _forward(network, position)
        _judge(memo, network.logits, safe_moves(GAME[0], position))
    for peg in range(PEGS):
        prior[peg] = memo.prior[peg]
    return int(memo.value)
