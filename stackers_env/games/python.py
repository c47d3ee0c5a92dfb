"""A user's own `Rules` as an `AnyGame`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stackers_env.errors import InputError
from stackers_env.games.interface import (
    AnyGame,
    Array,
    Flags,
    Integers,
    Packed,
    Positions,
    Rules,
    Step,
)
from stackers_env.games.tables import no_tables


class Turn(NamedTuple):
    """One row of `Positions`. A state need not say whose turn it is, so that is kept beside it."""

    state: Any
    mover: int


def batch_of(turns: Iterable[Turn]) -> Positions:
    return np.fromiter(turns, object)


def _check_members(rules: Any, name: str) -> None:
    needed = [*Rules.__annotations__, "start", "legal", "play", "result", "observe"]
    if missing := [part for part in needed if not hasattr(rules, part)]:
        raise InputError(f"{name} has no {' or '.join(missing)}: see agents.Rules")
    if not all(size in range(1, 2**16) for size in (rules.actions, rules.most_moves)):
        raise InputError(f"{name}: actions and most_moves must be from 1 to {2**16 - 1:,}")
    legal = list(rules.legal(rules.start()))
    if not legal or not set(legal) <= set(range(rules.actions)):
        raise InputError(f"{name}: legal(start()) should list actions below {rules.actions}")


class PythonGame(AnyGame):
    def __init__(self, rules: Rules, name: str) -> None:
        _check_members(rules, name)
        self.rules, self._name, self.tables = rules, name, no_tables()
        self.actions, self.most_moves = rules.actions, rules.most_moves
        unturned = list(range(self.packed(self.starts(1)).size)), list(range(self.actions))
        given = [tuple(map(list, pair)) for pair in getattr(rules, "symmetries", ())]
        if any(tuple(map(sorted, pair)) != unturned for pair in given):
            raise InputError(
                f"{name}: a symmetry is an order of the observation, and of the actions"
            )
        orders = [unturned, *(pair for pair in given if pair != unturned)]
        self._seen_orders, self.action_orders = map(np.array, zip(*orders, strict=True))

    def __str__(self) -> str:
        return self._name

    def legal(self, state: Any) -> list[int]:
        """In order, and checked: kernels index by these, and do not look at bounds."""
        actions = sorted(self.rules.legal(state))
        if actions and not 0 <= actions[0] <= actions[-1] < self.actions:
            raise InputError(f"{self}: legal() should list actions from 0 to {self.actions - 1}")
        if len(set(actions)) < len(actions):
            raise InputError(f"{self}: legal() should list each action once")
        return actions

    def result(self, state: Any) -> int:
        if (result := self.rules.result(state)) not in (1, 0, -1):
            raise InputError(f"{self}: result() should be 1, 0 or -1, not {result!r:.40}")
        return int(result)

    def after(self, turn: Turn, action: int) -> Turn:
        return Turn(self.rules.play(turn.state, action), 1 - turn.mover)

    def positions(self, states: Sequence[Any]) -> Positions:
        return batch_of(Turn(state, 0) for state in states)

    def states(self, positions: Positions) -> list[Any]:
        return [turn.state for turn in positions]

    def unfinished(self, positions: Positions) -> Positions:
        if not self.masks(positions).any(axis=1).all():
            raise InputError("the game is already over")
        return positions

    def movers(self, positions: Positions) -> Integers:
        return np.array([turn.mover for turn in positions], np.int64)

    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        masks = np.zeros((len(positions), self.actions), bool)
        for mask, turn in zip(masks, positions, strict=True):
            mask[self.legal(turn.state)] = True
        return masks

    def step(self, positions: Positions, actions: Integers) -> Step:
        after = batch_of(map(self.after, positions, actions.tolist()))
        is_over = np.array([not len(self.rules.legal(turn.state)) for turn in after], bool)
        results = np.zeros(len(after), np.int8)
        results[is_over] = [self.result(s) * (-1) ** mover for s, mover in after[is_over]]
        return Step(after, is_over, results)

    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        before, last = [], []
        for actions, length in zip(moves, lengths, strict=True):
            turn = Turn(self.rules.start(), 0)
            for action in actions[:length].tolist():
                before.append(turn)
                turn = self.after(turn, action)
            last.append(turn)
        return batch_of(before), batch_of(last)

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        for row in range(size):
            state = self.rules.start()
            for _ in range(rng.integers(most + 1)):
                legal = list(self.rules.legal(state))
                after = self.rules.play(state, action := legal[rng.integers(len(legal))])
                if len(self.rules.legal(after)):
                    state, moves[row, lengths[row]] = after, action
                    lengths[row] += 1
        return [moves, lengths]

    def packed(self, positions: Positions, viewers: Integers | None = None) -> Packed:
        return np.array([self.rules.observe(turn.state) for turn in positions], np.float32)

    def turned(self, packed: Packed, symmetries: Integers) -> Packed:
        flat = packed.reshape(len(packed), self._seen_orders.shape[1])
        return np.take_along_axis(flat, self._seen_orders[symmetries], 1).reshape(packed.shape)

    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array:
        return packed.astype(dtype)
