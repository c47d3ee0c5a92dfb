"""Weight sharing that makes the MLP play all orientations of a position alike.

A symmetry of the board permutes the inputs, the hidden units and the outputs. If each weight
equals the weight between the images of its two ends, turning the board just turns the policy.
With 8 symmetries the network has an eighth of the parameters, and each sample teaches all 8.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.config import NetworkConfig
from agents.network.features import features_of
from agents.network.features.interface import Features

Table = NDArray[np.int64]


class Sharing(NamedTuple):
    """Which parameter of a layer stands at each place of its weights and biases."""

    weight: Table  # [outputs, inputs]
    bias: Table  # [outputs]

    @property
    def units(self) -> int:
        """In each group of a hidden layer. The parameters are the first group's weights."""
        return int(self.bias.max()) + 1


def _hidden_symmetries(inputs: Table, width: int) -> Table:
    """Hidden units come in groups, one for each orientation, which symmetries shuffle.

    A width that the groups do not divide is rounded up.
    """
    numbers, units = {way.tobytes(): n for n, way in enumerate(inputs)}, -(-width // len(inputs))
    composed = np.array([[numbers[s[t].tobytes()] for t in inputs] for s in inputs])
    group, unit = np.divmod(np.arange(units * len(inputs)), units)
    return np.asarray(composed[:, group] * units + unit)


def _number_orbits(smallest_image: Table) -> Table:
    is_smallest = smallest_image.ravel() == np.arange(smallest_image.size)
    return np.asarray((np.cumsum(is_smallest, dtype=np.int64) - 1)[smallest_image])


def _share(inputs: Table, outputs: Table) -> Sharing:
    smallest = np.arange(outputs.shape[1] * inputs.shape[1]).reshape(outputs.shape[1], -1)
    for moved_inputs, moved_outputs in zip(inputs, outputs, strict=True):
        np.minimum(smallest, moved_outputs[:, None] * inputs.shape[1] + moved_inputs, out=smallest)
    return Sharing(_number_orbits(smallest), _number_orbits(outputs.min(axis=0)))


def layer_sharing(config: NetworkConfig) -> list[Sharing]:
    """For the input layer, the two layers of each block, and the head.

    The head has the logits of the moves, then three for win, tie and loss.
    """
    return _sharing(features_of(config), config.width, config.depth, config.share_weights)


@lru_cache(maxsize=4)
def _sharing(features: Features, width: int, depth: int, share_weights: bool) -> list[Sharing]:
    ways = slice(None if share_weights else 1)
    inputs, moves = features.input_symmetries[ways], features.output_symmetries[ways]
    head = np.hstack([moves, np.tile(moves.shape[1] + np.arange(3), (len(inputs), 1))])
    hidden = _hidden_symmetries(inputs, width)
    blocks = [_share(hidden, hidden)] * (2 * depth) if depth else []
    return [_share(inputs, hidden), *blocks, _share(hidden, head)]


def pool_sharing(first: Sharing, inputs: int) -> Sharing:
    """For inputs to the first hidden layer that no symmetry changes."""
    return Sharing(first.bias[:, None] * inputs + np.arange(inputs), first.bias)
