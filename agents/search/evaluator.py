"""What the search asks about a leaf: a logit for each action, and its value from -1 to 1."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.compiled import NO_ACTION, Actions, Words
from stackers_env.games.interface import Floats, Packed
from stackers_env.kernels.jit import kernel, method
from stackers_env.kernels.lanes import LANES

BatchEvaluator = Callable[[Packed], tuple[Floats, Floats]]
"""From `n` positions to logits `[n, actions]` and values `[n]`."""

RULED_OUT = -1e9  # a logit, in place of the -inf with which some networks mask a move


class CompiledEvaluator(Protocol):
    """A `NamedTuple` with these two kernels. The search calls them one leaf at a time."""

    def prefetch(self, position: Words) -> None:
        """Start fetching from memory whatever `evaluate` will need."""

    def evaluate(self, position: Words, actions: Actions, logits: Floats) -> float:
        """Write a logit for each of `actions`, which come in whole tiles, and return the value."""


Evaluator = CompiledEvaluator | BatchEvaluator


@method
def prefetch(evaluator: CompiledEvaluator, position: Words) -> None:
    raise NotImplementedError


@method
def evaluate(
    evaluator: CompiledEvaluator, position: Words, actions: Actions, logits: Floats
) -> float:
    raise NotImplementedError


@kernel
def _evaluate_each(
    evaluator: CompiledEvaluator, packed: Packed, actions: Actions, logits: Floats, values: Floats
) -> None:
    for row in range(len(packed)):
        values[row] = evaluate(evaluator, packed[row], actions, logits[row])


def not_finite() -> InputError:
    return InputError("the network's output is not finite")


def evaluate_all(evaluator: Evaluator, positions: Any, actions: int) -> tuple[Floats, Floats]:
    """Logits `[n, actions]` and values `[n]`, checked, in the layout that the kernels take."""
    size = len(positions)
    if callable(evaluator) and size:
        logits, values = (np.ascontiguousarray(part, np.float32) for part in evaluator(positions))
    else:
        tiles = np.zeros((size, -(-actions // LANES) * LANES), np.float32)
        logits, values = tiles[:, :actions], np.zeros(size, np.float32)
        if size and not callable(evaluator):
            listed = np.full(tiles.shape[1], NO_ACTION, np.uint16)
            listed[:actions] = np.arange(actions)
            _evaluate_each(evaluator, positions.reshape(size, -1), listed, tiles, values)
    if (logits.shape, values.shape) != ((size, actions), (size,)):
        raise InputError(
            f"{size} positions need logits of shape [{size}, {actions}] and values of shape "
            f"[{size}], not {list(logits.shape)} and {list(values.shape)}"
        )
    largest_value = np.abs(values).max(initial=0)
    if not np.isfinite(logits.max(initial=0) + largest_value):
        raise not_finite()
    if largest_value > 1.001:
        raise InputError(f"a value must be from -1 to 1, but one has size {largest_value:g}")
    return np.maximum(logits, np.float32(RULED_OUT)), values
