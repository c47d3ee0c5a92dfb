"""What a network costs, and the scales of its inputs."""

import pytest
import torch
from users_networks import TOKENS, WIDTH, Nim

import agents
from agents.network.cost import cost_of
from agents.network.modules import build, for_inference, load_weights, weights_of

PRODUCT = TOKENS * WIDTH * WIDTH  # multiply-adds of a square layer
MIXING = 2 * TOKENS * TOKENS * WIDTH  # queries by keys, and the result by values
MULTIPLY_ADDS = {
    "transformer": 4 * PRODUCT + MIXING + 2 * TOKENS * WIDTH * 32,
    "attention": 4 * PRODUCT + MIXING,
    "dot_product": MIXING,
    "lstm": 8 * PRODUCT,
    "gru": 6 * PRODUCT,
}
each_architecture = pytest.mark.parametrize("architecture", ["mlp", "resnet"])


def flops_of(kind, depth):
    keys = {"features": "discs", "depth": depth, "arguments": {"kind": kind}}
    return cost_of(
        agents.new_module(architecture="python:users_networks:Layered", **keys).config
    ).flops


def nim_config(stone, architecture):
    game = f"python:users_networks:Nim(stone={stone})"
    return agents.new_module(game=game, architecture=architecture, width=8, depth=1).config


@pytest.mark.parametrize("kind", MULTIPLY_ADDS)
@pytest.mark.parametrize("depth", [1, 4])
def test_flops_include_the_layers_that_torch_fuses(kind, depth):
    assert flops_of(kind, depth) == 2 * (depth * MULTIPLY_ADDS[kind] + 128 * 19)


@pytest.mark.parametrize("kind", ["bilinear", "fourier"])
def test_flops_that_cannot_be_counted_are_not_given(kind):
    assert flops_of(kind, 1) is None


@each_architecture
@pytest.mark.parametrize("stone", [20, -20])
def test_a_large_input_is_brought_down_to_one(architecture, stone):
    large, small = nim_config(stone, architecture), nim_config(stone / 280, architecture)
    weights = weights_of(build(large))
    expected = [1, 280] if architecture == "resnet" else [*[1] * 15, 280, *[1] * 14]
    assert weights["input_scales"].ravel().tolist() == expected
    assert "input_scales" not in weights_of(build(small))
    seen = torch.tensor(Nim(stone).observe(9)).float()[None]
    shrunk = torch.tensor(Nim(stone / 280).observe(9)).float()[None]
    torch.testing.assert_close(for_inference(large, weights)(seen), build(small).eval()(shrunk))


@each_architecture
def test_weights_that_were_trained_without_scales_get_none(architecture):
    unscaled, network = build(nim_config(0, architecture)), build(nim_config(20, architecture))
    load_weights(network, weights_of(unscaled))
    seen = torch.tensor(Nim().observe(9)).float()[None]
    torch.testing.assert_close(network.eval()(seen), unscaled.eval()(seen), atol=0, rtol=0)
    assert "input_scales" not in weights_of(network)
