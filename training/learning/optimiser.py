"""AdamW that takes its steps as if each hidden layer's inputs had a mean of zero.

Features and ReLUs are never negative, so the gradients of a unit's weights tend to share one sign.
Adam moves each weight by about the rate, and a hundred such moves together shift the unit in every
position at once. Many units are pushed below zero that way, and never fire again.

Write the layer as `weights @ (inputs - mean) + level`. Steps in `weights` and `level` then leave
the unit's mean to `level` alone. The network keeps its usual bias, `level - weights @ mean`.
"""

from typing import Any

import torch
from torch import Tensor, nn

from agents.network.modules import ResidualMLP, SharedLinear, ValueLayer

_MEMORY = 0.99  # of the sums that estimate the mean


Layer = SharedLinear | nn.Linear


def hidden_layers(network: nn.Module) -> list[SharedLinear]:
    """Those of the built-in MLP with shared layers. Any other network gives none."""
    layers: Any = network.layers[:-1] if isinstance(network, ResidualMLP) else []
    return [layer for layer in layers if isinstance(layer, SharedLinear)]


def centred_layers(network: nn.Module) -> list[Layer]:
    values = [part.inner for part in network.modules() if isinstance(part, ValueLayer)]
    return [*hidden_layers(network), *values]


class CentredAdamW(torch.optim.AdamW):
    """With no `hidden` layers, this is plain AdamW."""

    def __init__(
        self, parameters: list[nn.Parameter], hidden: list[Layer], **settings: Any
    ) -> None:
        super().__init__(parameters, **settings)
        self._hidden = hidden

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        sums = [self._sums(layer) for layer in self._hidden]
        means = [products / squares.clamp_min(1e-30) for products, squares in sums]
        for layer, mean in zip(self._hidden, means, strict=True):
            by_weight, by_bias = _gradients(layer)
            by_weight.addr_(by_bias, mean, alpha=-1)
            layer.bias.addmv_(layer.weight.view_as(by_weight), mean)
        super().step()
        for layer, mean, (products, squares) in zip(self._hidden, means, sums, strict=True):
            layer.bias.addmv_(layer.weight.view(len(layer.bias), -1), mean, alpha=-1)
            self.state[layer.weight].update(products=products, squares=squares)

    def _sums(self, layer: Layer) -> tuple[Tensor, Tensor]:
        """A weight's gradient is the bias's times its input, so least squares gives the mean."""
        (by_weight, by_bias), state = _gradients(layer), self.state[layer.weight]
        products = _MEMORY * state.get("products", 0) + by_bias @ by_weight
        squares = _MEMORY * state.get("squares", 0) + by_bias @ by_bias
        return products, squares


def _gradients(layer: Layer) -> tuple[Tensor, Tensor]:
    """The gradients of the weights `[units, inputs]` and of the biases `[units]`."""
    assert layer.weight.grad is not None
    assert layer.bias.grad is not None
    return layer.weight.grad.view(len(layer.bias), -1), layer.bias.grad
