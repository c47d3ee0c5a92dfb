"""How large a network is, and how much arithmetic one position takes."""

from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from agents.network.config import NetworkConfig
from agents.network.modules import build, example_inputs
from agents.runtime.torch_state import seeded


class Cost(NamedTuple):
    parameters: int
    """Those that are learned. A shared weight counts once."""
    flops: int
    """Of one forward pass, with dense layers: two for each multiply-add, even of a zero."""


def cost_of(config: NetworkConfig) -> Cost:
    network, inputs = build(config).eval(), example_inputs(config)
    with seeded(0), torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(inputs)
    parameters = sum(each.numel() for each in network.parameters() if each.requires_grad)
    return Cost(parameters, counter.get_total_flops() // len(inputs))
