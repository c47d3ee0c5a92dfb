"""Gradient steps on the network, and the running average of its weights that plays."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.swa_utils import get_ema_multi_avg_fn

from agents.network.backprop import SparseMLP
from agents.network.checkpoint import Checkpoint
from agents.network.config import NetworkConfig
from agents.network.growth import grown
from agents.network.modules import build, checked_outputs, load_weights, network_inputs, weights_of
from agents.network.policy import module_of
from agents.runtime.archive import Arrays
from agents.runtime.machine import usable_cores
from agents.runtime.torch_state import seeded
from stackers_env.errors import InputError
from stackers_env.games.interface import Packed
from stackers_env.io.imports import import_callable
from training.config import Config
from training.config.schema import OPTIMISERS
from training.config.sizing import learner_threads
from training.learning import optimiser_state
from training.learning.batch import Batch
from training.learning.loss import default_loss
from training.learning.optimiser import CentredAdamW, centred_layers, hidden_layers
from training.learning.samples import batch_of
from training.learning.teacher import Teacher
from training.runs.metrics import BUILT_IN_NAMES
from training.runs.saved_state import prefixed, under

_WARM_UP_STEPS = 50
_FINAL_RATE = 0.02
_MAX_GRADIENT_NORM = 2.0
_DECAYED = 1e-3  # a unit that never fires gets no gradient, so its weights fall below this

Losses = dict[str, float]


class Threads(NamedTuple):
    sparse: int
    torch: int


def _device_of(config: Config) -> str:
    return "cpu" if config.device == "auto" else config.device


def _learns_sparsely(config: Config) -> bool:
    is_plain_float = _device_of(config) == "cpu" and config.learning.precision != "bfloat16"
    return config.network.is_compilable and is_plain_float


def learning_threads(config: Config) -> Threads:
    """torch has one thread count for the whole process. If workers use torch too, it must be 1."""
    cores, precision = min(config.workers or math.inf, usable_cores()), config.selfplay.precision
    if _device_of(config) != "cpu" or precision not in ("int8", "auto"):
        return Threads(1, 1)
    if _learns_sparsely(config):
        return Threads(learner_threads(int(cores)), 1)
    return Threads(1, max(1, int(cores) // 2))


class Learner:
    """The network of `config`, with its loss and its optimiser.

    `fit_config` chooses the device and the precision. Without it, `auto` means the processor and
    float32.
    """

    outputs: tuple[Tensor, Tensor]
    """The policy logits `[n, actions]` and the win/tie/loss logits `[n, 3]` of the last batch."""

    def __init__(self, config: Config) -> None:
        self.steps = 0
        self._config, self._game = config, config.game.load()
        self._device = torch.device(_device_of(config))
        self._dtype = torch.bfloat16 if config.learning.precision == "bfloat16" else torch.float32
        loss = config.learning.loss
        self._loss = default_loss if loss == "default" else import_callable(loss)
        self._teacher = Teacher(config) if config.learning.teacher else None
        self._build()

    def _build(self) -> None:
        config, self._first_step = self._config, self.steps
        self._network = build(config.network, config.seed).to(self._device)
        self._parameters = list(self._network.parameters())
        self._average = deepcopy(self._network)
        self._means = list(self._average.parameters())
        self._sparse = None
        if _learns_sparsely(config):
            self._sparse = SparseMLP(config.network, self._network, learning_threads(config).sparse)
        self._optimiser = self._make_optimiser()
        self._peak_rates = [group.get("lr", 0.0) for group in self._optimiser.param_groups]

    def grow(self, network: NetworkConfig) -> None:
        """Change to a larger network with the outputs of `weights`. Its rate warms up anew."""
        weights = grown(self.weights(), self._config.network, network, self._config.seed)
        self._config = self._config.model_copy(update={"network": network})
        self._build()
        load_weights(self._network, weights)
        load_weights(self._average, weights)

    def _make_optimiser(self) -> torch.optim.Optimizer:
        learning, parameters = self._config.learning, list(self._parameters)
        if learning.optimiser in OPTIMISERS:
            return CentredAdamW(
                parameters,
                centred_layers(self._network) if learning.optimiser == "centred" else [],
                lr=learning.learning_rate,
                betas=(0.9, 0.98),
                weight_decay=learning.weight_decay,
                fused=True,
            )
        with self._seeded():
            optimiser = import_callable(learning.optimiser)(parameters)
        if not isinstance(optimiser, torch.optim.Optimizer):
            raise InputError(f"{learning.optimiser} should return a torch.optim.Optimizer")
        return optimiser

    def _seeded(self) -> AbstractContextManager[None]:
        """Users' code may be random. Seeding by step leaves no generator state to save."""
        if not self._config.users_code:
            return nullcontext()
        return seeded(self._config.seed + self.steps, self._device)

    def weights(self) -> Arrays:
        """A running average of the network's weights, which plays better than the newest do."""
        for ours, newest in zip(self._average.buffers(), self._network.buffers(), strict=True):
            ours.copy_(newest)
        return weights_of(self._average)

    def module(self) -> nn.Module:
        """The averaged network, as `agents.load` and `agents.save` take it."""
        return module_of(Checkpoint(self._config.network, self.weights(), self._config.knowledge))

    def start_from(self, weights: Arrays) -> None:
        """A hidden unit that is dead in `weights` keeps its random start, to learn anew."""
        hidden = hidden_layers(self._network)
        layers = hidden[:1] + hidden[1::2]  # a block's second layer starts at zero, and is not dead
        fresh = [layer.weight.detach().clone().view(len(layer.bias), -1) for layer in layers]
        load_weights(self._network, weights)
        for layer, rows in zip(layers, fresh, strict=True):
            given = layer.weight.detach().view_as(rows)
            is_dead = given.abs().amax(dim=1) < _DECAYED
            given[is_dead] = rows[is_dead]
        load_weights(self._average, weights_of(self._network))

    def learning_rate(self, progress: float, group: int = 0) -> float:
        """A short warm-up, then a straight line down as `progress` goes from 0 to 1."""
        warmth = min(1.0, (self.steps - self._first_step + 1) / _WARM_UP_STEPS)
        return float(self._peak_rates[group]) * warmth * max(1 - progress, _FINAL_RATE)

    def step(self, batch: Batch, progress: float = 0.0) -> Losses:
        """Learn from one batch. The rate falls as `progress` goes from 0 to 1."""
        losses = self.gradients(self._teacher.blend(batch) if self._teacher else batch)
        norm = get_total_norm([p.grad for p in self._parameters if p.grad is not None])
        if not math.isfinite(float(norm) + sum(losses.values())):
            raise FloatingPointError(
                f"the loss is not finite at step {self.steps + 1}. The last saved state is "
                "untouched: resume with a lower learning.learning_rate"
            )
        if norm > _MAX_GRADIENT_NORM:
            clip_grads_with_norm_(self._parameters, _MAX_GRADIENT_NORM, norm)
        for index, group in enumerate(self._optimiser.param_groups):
            group["lr"] = self.learning_rate(progress, index)
        with self._seeded():
            self._optimiser.step()
        self.steps += 1
        # Early on, the average would otherwise be mostly the random starting weights.
        decay = min(self._config.learning.averaging, self.steps / (self.steps + 10))
        get_ema_multi_avg_fn(decay)(self._means, self._parameters, None)
        return losses

    def warm_up(self) -> None:
        """Compile the kernels of a step, and change nothing."""
        batch = batch_of(self._game, self._game.starts(2))
        if self._teacher:
            self._teacher.blend(batch)
        if self._sparse:
            with torch.enable_grad():
                self._sparse(batch.positions)[1].sum().backward()
        elif self._config.network.has_board_features:
            network_inputs(self._config.network, batch.positions, self._device, self._dtype)

    def gradients(self, batch: Batch) -> Losses:
        with self._seeded(), torch.enable_grad():
            outputs = self._outputs(batch.packed(self._game))
            terms = _checked(self._loss(outputs, batch.to(self._device)))
            self.outputs = outputs[0].detach(), outputs[1].detach()
            for parameter in self._parameters:
                parameter.grad = None
            weights = {"value_loss": self._config.learning.value_weight}
            weighed = [weights.get(name, 1) * term for name, term in terms.items()]
            torch.autograd.backward(torch.stack(weighed).sum())
        return {name: term.item() for name, term in terms.items()}

    def _outputs(self, positions: Packed) -> tuple[Any, ...]:
        if self._sparse:
            return self._sparse(positions)
        inputs = network_inputs(self._config.network, positions, self._device, self._dtype)
        is_mixed = self._dtype == torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16) if is_mixed else nullcontext():
            outputs = self._network(inputs)
        checked_outputs(outputs, len(inputs), self._game.actions)
        return tuple(
            output.float() if getattr(output, "dtype", None) == torch.bfloat16 else output
            for output in outputs
        )

    def state(self) -> Arrays:
        return (
            prefixed("network", weights_of(self._network))
            | prefixed("average", self.weights())
            | prefixed("optimiser", optimiser_state.to_arrays(self._optimiser))
            | {"steps": np.array([self.steps, self._first_step], np.int64)}
        )

    def restore(self, arrays: Arrays) -> None:
        load_weights(self._network, under("network", arrays))
        load_weights(self._average, under("average", arrays))
        optimiser_state.from_arrays(self._optimiser, under("optimiser", arrays))
        if self._config.learning.optimiser in OPTIMISERS:  # the config may have changed
            self._optimiser.param_groups[0]["weight_decay"] = self._config.learning.weight_decay
        self.steps, self._first_step = arrays["steps"].tolist()


def _checked(terms: object) -> dict[str, Tensor]:
    if not isinstance(terms, Mapping) or not terms:
        raise InputError("learning.loss should return a dict from names to scalar tensors")
    for name, term in terms.items():
        if not isinstance(name, str) or name in BUILT_IN_NAMES:
            raise InputError(f"learning.loss cannot name a term {name!r}: give it another name")
        if not isinstance(term, Tensor) or term.numel() != 1:
            raise InputError(f"learning.loss should give {name!r} as a scalar tensor")
    return {name: term.reshape(()) for name, term in terms.items()}
