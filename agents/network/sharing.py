"""Weight sharing that makes the MLP play all 8 orientations of a position alike.

A symmetry of the board permutes the inputs, the hidden units and the outputs. If each weight
equals the weight between the images of its two ends, turning the board just turns the policy.
The network then has an eighth of the parameters, and each sample teaches all 8 orientations.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.config import NetworkConfig
from agents.network.features import input_symmetries
from stackers_env.geometry import CELL_SYMMETRIES, CELLS, SYMMETRIES

Table = NDArray[np.int64]


class Sharing(NamedTuple):
    """Which parameter of a layer stands at each place of its weights and biases."""

    weight: Table  # [outputs, inputs]
    bias: Table  # [outputs]


def _hidden_symmetries(width: int) -> Table:
    """Hidden units come in 8 groups, one for each orientation, which symmetries shuffle."""
    composed = np.array(
        [[SYMMETRIES.index(tuple(s[peg] for peg in t)) for t in SYMMETRIES] for s in SYMMETRIES]
    )
    group, unit = np.divmod(np.arange(width), width // 8)
    return np.asarray(composed[:, group] * (width // 8) + unit)


def _number_orbits(smallest_image: Table) -> Table:
    is_smallest = smallest_image.ravel() == np.arange(smallest_image.size)
    return np.asarray((np.cumsum(is_smallest, dtype=np.int64) - 1)[smallest_image])


def _share(inputs: Table, outputs: Table) -> Sharing:
    smallest = np.arange(outputs.shape[1] * inputs.shape[1]).reshape(outputs.shape[1], -1)
    for moved_inputs, moved_outputs in zip(inputs, outputs, strict=True):
        np.minimum(smallest, moved_outputs[:, None] * inputs.shape[1] + moved_inputs, out=smallest)
    return Sharing(_number_orbits(smallest), _number_orbits(outputs.min(axis=0)))


@lru_cache(maxsize=4)
def layer_sharing(design: NetworkConfig) -> list[Sharing]:
    """For the input layer, the two layers of each block, and the head.

    The head has a logit for each cell, then three for win, tie and loss.
    """
    inputs = input_symmetries(design.features)
    head = np.hstack([CELL_SYMMETRIES, np.tile(CELLS + np.arange(3), (8, 1))])
    if design.share_weights:
        hidden = _hidden_symmetries(design.width)
    else:
        inputs, hidden, head = inputs[:1], np.arange(design.width)[None], head[:1]
    blocks = [_share(hidden, hidden)] * (2 * design.depth)
    return [_share(inputs, hidden), *blocks, _share(hidden, head)]
