"""The torch networks.

Each maps inputs `[n, ...]` to policy logits `[n, actions]` and win/tie/loss logits `[n, 3]`.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from agents.network.config import NetworkConfig
from agents.network.features import BUILT_IN, WINDOWS, features_of
from agents.network.features.interface import ones_in
from agents.network.local import CHANNELS
from agents.network.local_module import LocalLayer
from agents.network.sharing import Sharing, layer_sharing, pool_sharing
from agents.runtime.torch_state import seeded
from stackers_env.errors import InputError
from stackers_env.games.interface import Packed
from stackers_env.io.imports import import_callable


class SharedLinear(nn.Module):
    """A linear layer in which one parameter stands in many places."""

    weight_places: Tensor
    bias_places: Tensor

    def __init__(self, sharing: Sharing) -> None:
        super().__init__()
        self.in_features: int = sharing.weight.shape[1]
        spread = self.in_features**-0.5
        self.weight = nn.Parameter(torch.randn(int(sharing.weight.max()) + 1) * spread)
        self.bias = nn.Parameter(torch.zeros(int(sharing.bias.max()) + 1))
        self.register_buffer("weight_places", torch.from_numpy(sharing.weight), persistent=False)
        self.register_buffer("bias_places", torch.from_numpy(sharing.bias), persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight.gather(0, self.weight_places.flatten()).view_as(self.weight_places)
        return functional.linear(inputs, weight, self.bias.gather(0, self.bias_places))

    def written_out(self) -> nn.Linear:
        """The same function as an ordinary layer, which is faster once learning is over."""
        layer = nn.Linear(1, 1, device="meta")
        layer.weight = nn.Parameter(self.weight.detach()[self.weight_places])
        layer.bias = nn.Parameter(self.bias.detach()[self.bias_places])
        return layer


class ScaledNetwork(nn.Module):
    """Divides its inputs by `input_scales` if it has them, as one large input stops learning."""

    input_scales: Tensor | None

    def __init__(self, scales_shape: Sequence[int]) -> None:
        super().__init__()
        self._scales_shape = tuple(scales_shape)
        self.register_buffer("input_scales", None)

    def fit_scales(self, largest: NDArray[np.float32]) -> None:
        """`largest` has a size for each number of an observation. A plane shares one scale."""
        scales = largest.reshape(self._scales_shape[0], -1).max(1).clip(min=1)
        if scales.max() > 1:
            self.input_scales = torch.tensor(scales).view(self._scales_shape)

    def scaled(self, inputs: Tensor) -> Tensor:
        return inputs if self.input_scales is None else inputs / self.input_scales

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Weights keep the scales that they were trained with, or none if they had none."""
        self.input_scales = None
        if f"{prefix}input_scales" in state:
            self.input_scales = next(self.parameters()).new_ones(self._scales_shape)
        super()._load_from_state_dict(state, prefix, *rest)


class ValueLayer(nn.Module):
    """Adds to the win/tie/loss logits. It takes each hidden unit's sum over the orientations.

    The head weighs those sums alike in every position. This lets their worth depend on each other.
    """

    def __init__(self, units: int, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(units, width), nn.Linear(width, 3, bias=False)

    def forward(self, pooled: Tensor) -> Tensor:
        return torch.as_tensor(self.outer(self.inner(pooled).relu().square()))


class ResidualMLP(ScaledNetwork):
    """An input layer, residual blocks of two layers, and a head. `sparse.py` mirrors it.

    On a board the head rates cells. A peg gets the logit of the cell where its disc lands.
    """

    def __init__(self, config: NetworkConfig, layers: Sequence[SharedLinear | nn.Linear]) -> None:
        super().__init__([layers[0].in_features])
        self.board = config.board if config.is_compilable and config.has_board_features else None
        self.is_squared = config.activation == "squared"
        self.layers = nn.ModuleList(layers)
        for block_end in layers[2:-1:2]:
            nn.init.zeros_(block_end.weight)  # each block starts as the identity
        layers[-1].weight.data *= 0.1
        self.value = (
            ValueLayer(len(layers[0].bias), config.value_width) if config.value_width else None
        )

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits, outcome = self._from_first_layer(self.layers[0](self.scaled(inputs.flatten(1))))
        if not self.board:
            return logits, outcome
        cells, pegs = self.board.cells, self.board.pegs
        taken = inputs[:, :cells] + inputs[:, cells : 2 * cells]
        supported = functional.pad(taken, (pegs, 0), value=1.0)[:, :cells]
        return (logits * (supported - taken)).unflatten(1, (-1, pegs)).sum(1), outcome

    def _from_first_layer(self, stream: Tensor) -> tuple[Tensor, Tensor]:
        _, *blocks, head = self.layers
        for inner, outer in zip(blocks[::2], blocks[1::2], strict=True):
            stream = stream + outer(inner(stream.relu()).relu_())
        units = stream.relu()
        units = units.square() if self.is_squared else units
        outputs = head(units)
        logits, outcome = outputs[:, :-3], outputs[:, -3:]
        if self.value:
            pooled = units.unflatten(1, (-1, self.value.inner.in_features)).sum(1)
            outcome = outcome + self.value(pooled)
        return logits, outcome


class WindowNetwork(ResidualMLP):
    """Takes observations. Its local layer adds to its first layer, and to its logits."""

    def __init__(self, config: NetworkConfig) -> None:
        sharings = layer_sharing(config)
        super().__init__(config, [*map(SharedLinear, sharings)])
        self.local = LocalLayer(features_of(config))
        self.mixing = SharedLinear(pool_sharing(sharings[0], CHANNELS))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        pooled, local_logits = self.local(seen := inputs.flatten(1))
        logits, outcome = self._from_first_layer(self.layers[0](seen.relu()) + self.mixing(pooled))
        return logits + local_logits, outcome


class ResNet(ScaledNetwork):
    """The textbook AlphaZero tower. `shape` is the number of planes, and then their sides."""

    def __init__(self, width: int, depth: int, shape: Sequence[int], actions: int) -> None:
        planes, *sides = shape
        super().__init__([planes, *[1] * len(sides)])
        self._shape = tuple(shape)
        if not 1 <= len(sides) <= 3:
            raise InputError(
                "the resnet architecture needs an observation of planes, such as "
                f"[planes, rows, columns], and not of shape {list(shape)}"
            )
        cells, kind = math.prod(sides), f"{len(sides)}d"

        def convolution(inputs: int, outputs: int, size: int) -> nn.Module:
            sizes = tuple(size if side > 1 else 1 for side in sides)
            layer = getattr(nn, f"Conv{kind}")(inputs, outputs, sizes, padding="same", bias=False)
            return nn.Sequential(layer, getattr(nn, f"BatchNorm{kind}")(outputs))

        self.stem = convolution(planes, width, 3)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(width, width, 3), nn.ReLU(), convolution(width, width, 3))
            for _ in range(depth)
        )
        self.neck = nn.Sequential(convolution(width, 4, 1), nn.ReLU(), nn.Flatten())
        self.policy = nn.Linear(4 * cells, actions)
        self.value = nn.Sequential(nn.Linear(4 * cells, 64), nn.ReLU(), nn.Linear(64, 3))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        stream = self.stem(self.scaled(inputs.reshape(-1, *self._shape))).relu()
        for block in self.blocks:
            stream = (stream + block(stream)).relu()
        summary = self.neck(stream)
        return self.policy(summary), self.value(summary)


def network_inputs(
    config: NetworkConfig,
    positions: Packed,
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """The features of a batch. Of built-in ones, only the indices of the ones go to the device."""
    if config.has_board_features:
        features = features_of(config)
        inputs = torch.zeros(len(positions), features.size, dtype=dtype, device=device)
        inputs.view(-1).index_fill_(0, torch.from_numpy(ones_in(features, positions)).to(device), 1)
        return inputs
    seen = config.game.load().observations(positions)
    if config.features not in BUILT_IN:
        seen = import_callable(config.features)(seen)
    return torch.as_tensor(seen).to(device).to(dtype)


def checked_outputs(outputs: Any, positions: int, actions: int) -> tuple[Tensor, Tensor]:
    """A network's first two outputs. Any others are for a loss of the user's own."""
    first_two = outputs[:2] if isinstance(outputs, tuple | list) else [outputs]
    shapes = [tuple(getattr(output, "shape", ())) for output in first_two]
    if shapes != (wanted := [(positions, actions), (positions, 3)]):
        raise InputError(f"a network's outputs should begin with the shapes {wanted}, not {shapes}")
    return outputs[0], outputs[1]


def build(config: NetworkConfig, seed: int = 0) -> nn.Module:
    """A network with fresh weights."""
    network = _build_unscaled(config, seed)
    is_built_in = config.architecture in ("mlp", "resnet") and config.features == "discs"
    if is_built_in and isinstance(network, ScaledNetwork):
        network.fit_scales(config.game.load().largest_inputs)
    return network


def _build_unscaled(config: NetworkConfig, seed: int = 0) -> nn.Module:
    with seeded(seed):
        if config.features == WINDOWS:
            return WindowNetwork(config)
        if config.is_compilable:
            return ResidualMLP(config, [*map(SharedLinear, layer_sharing(config))])
        if config.architecture == "resnet":
            game = config.game.load()
            shape = game.layouts.get("grid", game.shape)
            return ResNet(config.width, config.depth, shape, game.actions)
        try:
            return _build_by_example(config)
        except Exception as error:  # the user's code may raise anything
            names = " with ".join(config.users_code)
            raise InputError(f"cannot build a network from {names}: {error}") from error


def example_inputs(config: NetworkConfig) -> Tensor:
    game = config.game.load()
    return network_inputs(config, game.packed(game.starts(2)))


def _build_by_example(config: NetworkConfig) -> nn.Module:
    example, actions = example_inputs(config), config.game.load().actions
    inputs = example[0].numel()
    network: nn.Module
    if config.architecture == "mlp":
        sizes = [inputs, *[config.width] * (2 * config.depth + 1), actions + 3]
        network = ResidualMLP(config, [nn.Linear(*sides) for sides in pairwise(sizes)])
    else:
        make = import_callable(config.architecture)
        network = make(inputs, config.width, config.depth, **config.arguments)
    checked_outputs(network.eval()(example), len(example), actions)
    return network.train()


def weights_of(network: nn.Module) -> dict[str, NDArray[Any]]:
    """In float32, whichever precision the network has been moved to."""
    return {
        name: (value.float() if value.is_floating_point() else value).cpu().numpy().copy()
        for name, value in network.state_dict().items()
    }


def load_weights(network: nn.Module, weights: Mapping[str, NDArray[Any]]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    except RuntimeError as error:
        raise InputError(f"the weights do not fit the network: {error}") from None


def for_inference(config: NetworkConfig, weights: Mapping[str, NDArray[Any]]) -> nn.Module:
    network = _build_unscaled(config)
    load_weights(network, weights)
    if isinstance(network, ResidualMLP) and config.is_compilable:
        shared = [layer for layer in network.layers if isinstance(layer, SharedLinear)]
        network.layers = nn.ModuleList(layer.written_out() for layer in shared)
    return network.eval().requires_grad_(False)
