"""Gradient steps on the network, and the running average of its weights that plays."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.swa_utils import get_ema_multi_avg_fn

from agents.network.backprop import SparseMLP
from agents.network.modules import build, checked_outputs, load_weights, network_inputs, weights_of
from agents.runtime.archive import Arrays
from agents.runtime.imports import import_callable
from agents.runtime.torch_state import seeded
from stackers_env.errors import InputError
from training.config import Config
from training.learning import optimiser_state
from training.learning.loss import Batch, default_loss
from training.learning.samples import Minibatch
from training.runs.metrics import BUILT_IN_NAMES
from training.runs.saved_state import prefixed, under

_WARM_UP_STEPS = 50
_FINAL_RATE = 0.02
_MAX_GRADIENT_NORM = 2.0

Losses = dict[str, float]


def learns_sparsely(config: Config, device: str, precision: str) -> bool:
    return config.network.is_compilable and (device, precision) == ("cpu", "float32")


class Learner:
    def __init__(
        self, config: Config, device: torch.device, precision: str, threads: int = 1
    ) -> None:
        """`threads` is for the sparse passes. Torch has its own count."""
        self.steps = 0
        self._config, self._game = config, config.game.load()
        self._device = device
        self._dtype: torch.dtype = getattr(torch, precision)
        self._network = build(config.network, config.seed).to(device)
        self._parameters = list(self._network.parameters())
        self._average = deepcopy(self._network)
        self._means = list(self._average.parameters())
        self._sparse = None
        if learns_sparsely(config, device.type, precision):
            self._sparse = SparseMLP(config.network, self._network, threads)
        loss = config.learning.loss
        self._loss = default_loss if loss == "default" else import_callable(loss)
        self._optimiser = self._make_optimiser()
        self._peak_rates = [group.get("lr", 0.0) for group in self._optimiser.param_groups]

    def _make_optimiser(self) -> torch.optim.Optimizer:
        learning, parameters = self._config.learning, list(self._parameters)
        if learning.optimiser == "adamw":
            rate, decay = learning.learning_rate, learning.weight_decay
            return torch.optim.AdamW(parameters, rate, (0.9, 0.98), weight_decay=decay, fused=True)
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
        """The averaged weights."""
        for ours, newest in zip(self._average.buffers(), self._network.buffers(), strict=True):
            ours.copy_(newest)
        return weights_of(self._average)

    def start_from(self, weights: Arrays) -> None:
        load_weights(self._network, weights)
        load_weights(self._average, weights)

    def learning_rate(self, progress: float, group: int = 0) -> float:
        """A short warm-up, then a straight line down as `progress` goes from 0 to 1."""
        warmth = min(1.0, (self.steps + 1) / _WARM_UP_STEPS)
        return float(self._peak_rates[group]) * warmth * max(1 - progress, _FINAL_RATE)

    def step(self, batch: Minibatch, progress: float) -> Losses:
        """Learn from one batch."""
        losses = self.gradients(batch)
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

    def warm_up(self, batch: Minibatch) -> None:
        """Compile the sparse kernels, and change nothing."""
        if self._sparse:
            with torch.enable_grad():
                self._sparse(batch.positions)[1].sum().backward()

    def gradients(self, batch: Minibatch) -> Losses:
        with self._seeded(), torch.enable_grad():
            terms = _checked(self._loss(self._outputs(batch), self._as_tensors(batch)))
            for parameter in self._parameters:
                parameter.grad = None
            torch.autograd.backward(torch.stack(list(terms.values())).sum())
        return {name: term.item() for name, term in terms.items()}

    def _outputs(self, batch: Minibatch) -> tuple[Any, ...]:
        if self._sparse:
            return self._sparse(batch.positions)
        inputs = (
            network_inputs(self._config.network, batch.positions).to(self._device).to(self._dtype)
        )
        is_mixed = self._dtype == torch.bfloat16
        with torch.autocast(self._device.type, torch.bfloat16) if is_mixed else nullcontext():
            outputs = self._network(inputs)
        checked_outputs(outputs, len(inputs), self._game.actions)
        return tuple(
            output.float() if getattr(output, "dtype", None) == torch.bfloat16 else output
            for output in outputs
        )

    def _as_tensors(self, batch: Minibatch) -> Batch:
        arrays = batch._asdict()
        arrays["observations"] = self._game.observations(arrays.pop("positions"))
        arrays["final_board"] = self._game.observations(arrays.pop("final_positions"))
        return Batch(**{name: torch.from_numpy(a).to(self._device) for name, a in arrays.items()})

    def state(self) -> Arrays:
        return (
            prefixed("network", weights_of(self._network))
            | prefixed("average", self.weights())
            | prefixed("optimiser", optimiser_state.to_arrays(self._optimiser))
            | {"steps": np.array([self.steps], np.int64)}
        )

    def restore(self, arrays: Arrays) -> None:
        load_weights(self._network, under("network", arrays))
        load_weights(self._average, under("average", arrays))
        optimiser_state.from_arrays(self._optimiser, under("optimiser", arrays))
        if self._config.learning.optimiser == "adamw":  # the config may have changed
            self._optimiser.param_groups[0]["weight_decay"] = self._config.learning.weight_decay
        self.steps = int(arrays["steps"][0])


def _checked(terms: object) -> dict[str, Tensor]:
    if not isinstance(terms, Mapping) or not terms:
        raise InputError("learning.loss should return a dict from names to scalar tensors")
    for name, term in terms.items():
        if not isinstance(name, str) or name in BUILT_IN_NAMES:
            raise InputError(f"learning.loss cannot name a term {name!r}: give it another name")
        if not isinstance(term, Tensor) or term.numel() != 1:
            raise InputError(f"learning.loss should give {name!r} as a scalar tensor")
    return {name: term.reshape(()) for name, term in terms.items()}
