"""The centred optimiser, against torch's AdamW on a layer whose inputs really are centred."""

import numpy as np
import pytest
import torch

from agents.network.modules import SharedLinear
from agents.network.sharing import Sharing
from training.learning.optimiser import CentredAdamW

UNITS, INPUTS = 3, 20
SETTINGS = {"lr": 0.01, "weight_decay": 0.1}


def new_layer():
    torch.manual_seed(0)
    return SharedLinear(Sharing(np.arange(UNITS * INPUTS).reshape(UNITS, -1), np.arange(UNITS)))


def pull(outputs, spread):
    """A loss whose gradient by a unit's bias is 1, and whose inputs, weighed by it, average out."""
    return outputs[0].sum() + (spread * (outputs[1] - outputs[2])).sum()


def test_its_steps_are_adamws_on_inputs_without_their_mean():
    ours, centred = new_layer(), new_layer()
    mean = torch.rand(INPUTS)
    centred.bias.data = ours(mean[None])[0].detach()
    optimiser = CentredAdamW([*ours.parameters()], [ours], **SETTINGS)
    adamw = torch.optim.AdamW(centred.parameters(), **SETTINGS)
    for _ in range(20):
        inputs, spread = torch.cat([mean[None], torch.rand(2, INPUTS)]), torch.randn(UNITS)
        spread -= spread.mean()
        pull(ours(inputs), spread).backward()
        pull(centred(inputs - mean), spread).backward()
        for each in (optimiser, adamw):
            each.step()
            each.zero_grad()
    torch.testing.assert_close(ours(inputs), centred(inputs - mean), atol=1e-4, rtol=0)
    assert (ours.weight - new_layer().weight).abs().mean() > 0.01


@pytest.mark.parametrize("is_centred", [True, False])
def test_a_push_on_every_position_moves_a_unit_by_one_step_and_not_one_for_each_input(is_centred):
    layer, inputs = new_layer(), torch.ones(1, INPUTS)
    optimiser = CentredAdamW([*layer.parameters()], [layer] * is_centred, lr=0.01, weight_decay=0)
    before = layer(inputs)
    before.sum().backward()
    optimiser.step()
    steps = 1 if is_centred else INPUTS + 1
    assert (before - layer(inputs))[0].tolist() == pytest.approx([0.01 * steps] * UNITS, rel=1e-3)
