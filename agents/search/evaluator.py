"""What the search asks about a leaf: a logit for each action, and its value from -1 to 1."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stackers_env.errors import InputError
from stackers_env.games.interface import Packed
from stackers_env.games.rules import Discs, Position, position_of
from stackers_env.kernels.jit import Record, kernel, method
from stackers_env.kernels.lanes import LANES

Floats = NDArray[np.float32]

BatchEvaluator = Callable[[Packed], tuple[Floats, Floats]]
"""From `n` positions to logits `[n, actions]` and values `[n]`."""

RULED_OUT = -1e9  # a logit, in place of the -inf with which some networks mask a move


class CompiledEvaluator(Protocol):
    """A `NamedTuple` with these two kernels. The search calls them one leaf at a time."""

    @property
    def game(self) -> Record:
        """The tables of its board."""

    def prefetch(self, position: Position) -> None:
        """Start fetching from memory whatever `evaluate` will need."""

    def evaluate(self, position: Position, logits: Floats) -> float:
        """Write the logits in whole tiles, and return the value."""


Evaluator = CompiledEvaluator | BatchEvaluator


@method
def prefetch(evaluator: CompiledEvaluator, position: Position) -> None:
    evaluator.prefetch(position)


@method
def evaluate(evaluator: CompiledEvaluator, position: Position, logits: Floats) -> float:
    return evaluator.evaluate(position, logits)


@kernel
def _evaluate_each(
    evaluator: CompiledEvaluator, discs: Discs, logits: Floats, values: Floats
) -> None:
    for row in range(len(discs)):
        values[row] = evaluate(evaluator, position_of(evaluator.game, discs[row]), logits[row])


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
        if not callable(evaluator):
            _evaluate_each(evaluator, positions, tiles, values)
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
