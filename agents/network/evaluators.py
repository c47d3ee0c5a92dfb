"""Turns weights into something that the search can call."""

import numpy as np

from agents.network.config import NetworkConfig
from agents.network.int8.sparse import Int8Network, compile_network
from agents.runtime.archive import Arrays
from stackers_env.games.interface import Floats, Packed


class TorchEvaluator:
    def __init__(self, config: NetworkConfig, weights: Arrays, precision: str, device: str) -> None:
        # Imported here: torch takes seconds to load, and the built-in network plays without it.
        import torch

        from agents.network import modules

        self._config, self._actions = config, config.game.load().actions
        self._place = torch.device(device), getattr(torch, precision)
        self._network = modules.for_inference(config, weights).to(*self._place)
        self._inputs, self._checked = modules.network_inputs, modules.checked_outputs

    def __call__(self, positions: Packed) -> tuple[Floats, Floats]:
        outputs = self._network(self._inputs(self._config, positions, *self._place))
        logits, outcome = self._checked(outputs, len(positions), self._actions)
        chances = outcome.float().softmax(1).cpu().numpy()
        return np.ascontiguousarray(logits.float().cpu().numpy()), chances[:, 0] - chances[:, 2]


def make_evaluator(
    config: NetworkConfig, weights: Arrays, precision: str | None = None, device: str = "cpu"
) -> Int8Network | TorchEvaluator:
    """`precision` is int8, float32 or bfloat16; by default, int8 where the network allows it."""
    precision = precision or ("int8" if config.is_compilable else "float32")
    if precision == "int8":
        return compile_network(config, weights)
    return TorchEvaluator(config, weights, precision, device)


class EvaluatorMaker:
    """Call it for an evaluator for one thread. Only the first call prepares the weights."""

    def __init__(self, config: NetworkConfig, weights: Arrays) -> None:
        self._network = config, weights
        self._first: Int8Network | TorchEvaluator | None = None

    def __call__(self) -> Int8Network | TorchEvaluator:
        first = self._first = self._first or make_evaluator(*self._network)
        return first.copy() if isinstance(first, Int8Network) else first

    def __reduce__(self) -> tuple[object, ...]:
        return EvaluatorMaker, self._network
