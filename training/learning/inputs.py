"""Builds a network's inputs on the device that learns."""

import numpy as np
import torch
from numpy.typing import NDArray

from agents.network.config import NetworkConfig
from agents.network.features import feature_layout, feature_tables, list_active
from agents.network.modules import network_inputs
from stackers_env.games.interface import Packed
from stackers_env.games.rules import Discs, position_of
from stackers_env.games.tables import tables_of
from stackers_env.kernels.jit import Record, kernel


@kernel
def _list_ones(
    game: Record,
    layout: Record,
    discs: Discs,
    row_size: int,
    active: NDArray[np.int32],
    ones: NDArray[np.int64],
) -> int:
    """Write the indices of the inputs that are 1, in the flattened batch. Returns their count."""
    count = 0
    for row in range(len(discs)):
        for index in range(list_active(game, layout, position_of(game, discs[row]), active)):
            ones[count] = row * row_size + active[index]
            count += 1
    return count


def inputs_on(
    device: torch.device, dtype: torch.dtype, config: NetworkConfig, positions: Packed
) -> torch.Tensor:
    """Built-in features are nearly all 0, so only the indices of the ones are sent."""
    if not config.has_built_in_features:
        return network_inputs(config, positions).to(device).to(dtype)
    layout = feature_layout(config.board)
    tables = tables_of(config.board), feature_tables(config.board, config.features)
    row_size = layout.sizes[config.features]
    active = np.empty(layout.most_active, np.int32)
    ones = np.empty(len(positions) * layout.most_active, np.int64)
    count = _list_ones(*tables, np.ascontiguousarray(positions), row_size, active, ones)
    inputs = torch.zeros(len(positions), row_size, dtype=dtype, device=device)
    inputs.view(-1).index_fill_(0, torch.from_numpy(ones[:count]).to(device), 1)
    return inputs
