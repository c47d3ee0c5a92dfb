"""Gradient steps on the network, and the running average of its weights that plays."""

import copy
from typing import NamedTuple

import torch

from agents.archive import Arrays
from agents.network.modules import build, load_weights, network_inputs, weights_of
from training.config import Config
from training.replay import Batch
from training.saved_state import prefixed, under

_WARM_UP_STEPS = 50
_FINAL_RATE = 0.02
_MAX_GRADIENT_NORM = 2.0


class Losses(NamedTuple):
    policy: float
    value: float


class Learner:
    def __init__(self, config: Config, device: torch.device, precision: str) -> None:
        self._config = config
        self._device = device
        self._dtype: torch.dtype = getattr(torch, precision)
        torch.manual_seed(config.seed)
        self._network = build(config.network).to(device)
        self._average = copy.deepcopy(self._network)
        self._optimiser = torch.optim.AdamW(
            self._network.parameters(),
            betas=(0.9, 0.98),
            weight_decay=config.learning.weight_decay,
            fused=True,
        )
        self.steps = 0

    def weights(self) -> Arrays:
        """The averaged weights."""
        return weights_of(self._average)

    def start_from(self, weights: Arrays) -> None:
        load_weights(self._network, weights)
        load_weights(self._average, weights)

    def learning_rate(self, progress: float) -> float:
        """A short warm-up, then a straight line down as `progress` goes from 0 to 1."""
        warmth = min(1.0, (self.steps + 1) / _WARM_UP_STEPS)
        return self._config.learning.learning_rate * warmth * max(1 - progress, _FINAL_RATE)

    def gradients(self, batch: Batch) -> Losses:
        # Users' networks may use dropout. Seeding by step leaves no generator state to save.
        torch.manual_seed(self._config.seed + self.steps)
        policy_loss, value_loss = self._losses(batch)
        self._optimiser.zero_grad()
        torch.autograd.backward(policy_loss + value_loss)
        return Losses(policy_loss.item(), value_loss.item())

    def step(self, batch: Batch, progress: float) -> Losses:
        """Learn from one batch."""
        losses = self.gradients(batch)
        norm = torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT_NORM)
        if not (norm + sum(losses)).isfinite():
            raise FloatingPointError(
                f"the loss is not finite at step {self.steps + 1}. The last saved state is "
                "untouched: resume with a lower learning.learning_rate"
            )
        self._optimiser.param_groups[0]["lr"] = self.learning_rate(progress)
        self._optimiser.step()
        self.steps += 1
        self._update_average()
        return losses

    def _losses(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = network_inputs(self._config.network, batch.discs).to(self._device, self._dtype)
        allowed, policy, outcome = (torch.from_numpy(part).to(self._device) for part in batch[1:])
        with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
            policy_logits, outcome_logits = self._network(inputs)
        log_policy = policy_logits.float().masked_fill(~allowed, -1e9).log_softmax(1)
        log_outcome = outcome_logits.float().log_softmax(1)
        return -(policy * log_policy).sum(1).mean(), -(outcome * log_outcome).sum(1).mean()

    @torch.no_grad()
    def _update_average(self) -> None:
        # Early on, the average would otherwise be mostly the random starting weights.
        memory = min(self._config.learning.averaging, self.steps / (self.steps + 10))
        for mean, now in zip(self._average.parameters(), self._network.parameters(), strict=True):
            mean.lerp_(now, 1 - memory)
        for kept, buffer in zip(self._average.buffers(), self._network.buffers(), strict=True):
            if buffer.is_floating_point():
                kept.copy_(buffer)

    def state(self) -> Arrays:
        arrays = prefixed("network", weights_of(self._network))
        arrays |= prefixed("average", self.weights())
        for index, moments in self._optimiser.state_dict()["state"].items():
            arrays |= {f"optimiser/{index}/{k}": v.cpu().numpy() for k, v in moments.items()}
        arrays["steps"] = torch.tensor([self.steps]).numpy()
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_weights(self._network, under("network", arrays))
        load_weights(self._average, under("average", arrays))
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for path, value in under("optimiser", arrays).items():
            index, name = path.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(value)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        self.steps = int(arrays["steps"][0])
