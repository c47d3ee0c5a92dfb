"""A user's compiled `Rules` as a game. Its states are those of any rules, and its batches words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stackers_env.errors import InputError
from stackers_env.games import batches
from stackers_env.games.compiled import UNDECIDED, Words
from stackers_env.games.interface import AnyGame, Array, CompiledGame, Integers, Packed
from stackers_env.games.own.game import RulesGame
from stackers_env.games.own.kernels import MOVER, OUTCOME, PLY, SYMMETRY, NativeRules
from stackers_env.games.own.machine_code import MachineCode
from stackers_env.games.own.state import RulesState


def _headers(positions: Words) -> Array:
    return positions.view(np.uint16)[:, :4]


class CompiledRulesGame(CompiledGame, RulesGame):
    """Make one with `find_game`, which checks the rules first."""

    rules: Any

    def __init__(self, rules: Any, name: str) -> None:
        super().__init__(MachineCode(rules, name), name)

    def __reduce__(self) -> tuple[object, ...]:
        return CompiledRulesGame, (self.rules.given, str(self))

    def positions(self, states: Sequence[Any]) -> Words:
        positions = np.zeros((len(states), self.rules.words), np.uint64)
        legal = np.zeros((len(states), 64 * -(-self.actions // 64)), bool)
        rows = _headers(positions), legal, self.rules.states_in(positions)
        for state, header, mask, own in zip(map(self.state_of, states), *rows, strict=True):
            outcome = state.value_for(0) if state.is_over else UNDECIDED
            header[PLY], header[MOVER], header[OUTCOME] = state.ply, state.to_move, outcome + 1
            mask[state.legal_moves], own[...] = True, state.state
        bits = np.packbits(legal, axis=1, bitorder="little").view(np.uint64)
        positions[:, 1 : 1 + bits.shape[1]] = bits
        return positions

    def states(self, positions: Words, moves: Sequence[Sequence[int]] | None = None) -> Any:
        positions = np.array(positions, order="C")
        rows = zip(self.rules.states_in(positions), _headers(positions).tolist(), strict=True)
        if moves is None:
            return [RulesState(self, own, header[PLY], header[MOVER]) for own, header in rows]
        return [
            RulesState.reached_by(self, own, played, header[MOVER])
            for (own, header), played in zip(rows, moves, strict=True)
        ]

    def unfinished(self, positions: Any) -> Words:
        rows, width = np.ascontiguousarray(positions), self.rules.words
        if rows.dtype != np.uint64 or rows.shape[1:] != (width,):
            raise InputError(
                f"positions are uint64 [n, {width}], not {rows.dtype} {list(rows.shape)}"
            )
        if (_headers(rows)[:, OUTCOME] != UNDECIDED + 1).any():
            raise InputError("the game is already over")
        return rows

    packed = AnyGame.packed

    def turned(self, packed: Packed, symmetries: Integers) -> Packed:
        """A state cannot be turned, so a position only notes how its observation will be."""
        turned = np.array(packed, order="C")
        _headers(turned)[:, SYMMETRY] = symmetries
        return turned

    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array:
        seen = np.empty((len(packed), self.seen_orders.shape[1]), np.float32)
        rows = np.ascontiguousarray(packed).reshape(len(packed), np.prod(packed.shape[1:]))
        batches.observe_all(self.compiled_rules(), rows, seen)
        return seen.reshape(-1, *self.shape).astype(dtype, copy=False)

    def compiled_rules(self) -> NativeRules:
        code, positions = self.rules, np.zeros((4, self.rules.words), np.uint64)
        lists = np.zeros((3, self.actions), np.uint16)
        return NativeRules(
            code.move.address,
            code.look.address,
            self.seen_orders,
            np.zeros(self.seen_orders.shape[1], np.float32),
            trials=positions[:2],
            choices=lists[:2],
            spare=positions[2:],
            listed=lists[2],
        )
