"""A user's own `Rules` as a game. Python makes its moves, and its positions are its states."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from stackers_env.errors import InputError
from stackers_env.games.interface import (
    AnyGame,
    Array,
    Flags,
    Floats,
    Grid,
    Integers,
    Moves,
    Packed,
    Positions,
    State,
    Step,
)
from stackers_env.games.own.reading import read_list, read_text
from stackers_env.games.own.state import Rules, RulesState, fault
from stackers_env.games.own.survey import Survey, survey_of

if TYPE_CHECKING:
    from stackers_env.games.compiled import CompiledRules

_FINGERPRINT_MOVES = 500
_GRID_MOVES = 3000  # a change would give saved window networks other inputs


def batch_of(states: Iterable[RulesState]) -> Positions:
    return np.fromiter(states, object)


class RulesGame(AnyGame):
    """Make one with `find_game`, which checks the rules first."""

    def __init__(self, rules: Rules, name: str) -> None:
        self.rules, self._name = rules, name
        self.actions, self.most_moves = int(rules.actions), int(rules.most_moves)
        self.mover: Any = mover if callable(mover := getattr(rules, "mover", None)) else None
        self.first_mover = self.mover(rules.start()) if self.mover else 0

    def __str__(self) -> str:
        return self._name

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        """Rules are the same if they play the same, whatever they are called."""
        return self is other or (
            isinstance(other, RulesGame) and self.fingerprint == other.fingerprint
        )

    def __hash__(self) -> int:
        return hash((self.actions, self.most_moves))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return RulesGame, (self.rules, str(self._name))

    def start(self) -> RulesState:
        return RulesState(self, self.rules.start())

    def read(self, moves: Moves) -> RulesState:
        if not isinstance(moves, Iterable):
            raise InputError(f"{moves!r:.40} is not a move list")
        if isinstance(moves, str):
            return read_text(self.start(), moves)
        return read_list(self.start(), list(moves))

    def state_of(self, given: Any) -> Any:
        if isinstance(given, State):
            return given
        if isinstance(given, np.ndarray) and given.shape != self._state_shape:
            raise InputError(f"that array is not a state of {self}. Observations need their masks")
        return RulesState(self, given)

    @cached_property
    def _state_shape(self) -> tuple[int, ...] | None:
        return getattr(self.rules.start(), "shape", None)

    def random_games(self, moves: int) -> Iterator[list[RulesState]]:
        """Always the same ones, until they have so many moves in all."""
        roll = random.Random(0).random  # the one method that Python promises to keep
        while moves > 0:
            states = [self.start()]
            while legal := states[-1].legal_moves:
                states.append(states[-1].after(legal[int(roll() * len(legal))]))
            moves -= len(states)
            yield states

    def seen_in(self, states: Sequence[RulesState]) -> Array:
        """Their movers' observations, as `float32[n, ...]`."""
        observe = self.rules.observe
        seen = np.array([observe(each.state) for each in states], np.float32)
        return seen.reshape(len(states), *self.shape)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """A digest of some random games, which nearly any change to the rules changes."""
        digest = hashlib.sha256(repr((self.actions, self.shape)).encode())
        for states in self.random_games(_FINGERPRINT_MOVES):
            facts = [(each.to_move, each.winner, [*map(int, each.legal_moves)]) for each in states]
            digest.update(repr(facts).encode() + self.seen_in(states).round(3).tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def survey(self) -> Survey:
        return survey_of(self)

    @property
    def largest_inputs(self) -> Floats:
        return np.maximum(self.survey.highest, -self.survey.lowest)

    def check_learnable(self) -> None:
        if self.survey.cut_off == self.survey.games:
            raise InputError(
                f"{self} cannot be learned: all {self.survey.games:,} random games were cut off as "
                f"ties, at most_moves = {self.most_moves:,}. Raise most_moves"
            )

    @cached_property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return np.shape(self.rules.observe(self.rules.start()))

    @cached_property
    def _symmetries(self) -> list[tuple[list[int], list[int]]]:
        """Orders of the observation and of the actions. The first pair changes nothing."""
        unturned = list(range(int(np.prod(self.shape)))), list(range(self.actions))
        given = [(list(seen), list(moves)) for seen, moves in getattr(self.rules, "symmetries", ())]
        return [unturned, *(pair for pair in given if pair != unturned)]

    @cached_property
    def action_orders(self) -> Integers:  # type: ignore[override]
        return np.array([actions for _, actions in self._symmetries], np.int64)

    @cached_property
    def seen_orders(self) -> Integers:
        """`action_orders`, for the numbers of an observation."""
        return np.array([seen for seen, _ in self._symmetries], np.int64)

    def positions(self, states: Sequence[Any]) -> Positions:
        return batch_of(map(self.state_of, states))

    def states(self, positions: Positions, moves: Sequence[Sequence[int]] | None = None) -> Any:
        return list(positions)

    def unfinished(self, positions: Positions) -> Positions:
        if not all(state.legal_moves for state in positions):
            raise InputError("the game is already over")
        return positions

    def movers(self, positions: Positions) -> Integers:
        return np.array([state.to_move for state in positions], np.int64)

    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        masks = np.zeros((len(positions), self.actions), bool)
        for mask, state in zip(masks, positions, strict=True):
            mask[state.legal_moves] = True
        return masks

    def step(self, positions: Positions, actions: Integers) -> Step:
        after = batch_of(map(RulesState.after, positions, actions.tolist()))
        results = np.array([state.value_for(0) for state in after], np.int8)
        return Step(after, np.array([state.is_over for state in after], bool), results)

    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        before, last = [], []
        for actions, length in zip(moves, lengths, strict=True):
            state = self.start()
            for action in actions[:length].tolist():
                if action not in state.legal_moves:
                    raise fault(self, "legal()", f"no longer allows {action}", state.moves)
                before.append(state)
                state = state.after(action)
            last.append(state)
        return batch_of(before), batch_of(last)

    def baseline_actions(self, positions: Positions, tactical: bool, seeds: Sequence[int]) -> Any:
        pairs = zip(positions, seeds, strict=True)
        return [state.baseline_action(tactical, random.Random(int(seed))) for state, seed in pairs]

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        for row in range(size):
            state = self.start()
            for _ in range(rng.integers(most + 1)):
                after = state.after(state.legal_moves[rng.integers(len(state.legal_moves))])
                state = state if after.is_over else after
            moves[row, : state.ply], lengths[row] = state.moves, state.ply
        return [moves, lengths]

    def packed(self, positions: Any) -> Packed:
        """Their observations."""
        return self.seen_in(positions)

    def turned(self, packed: Packed, symmetries: Integers) -> Packed:
        if len(self._symmetries) == 1:
            return np.ascontiguousarray(packed)
        flat = packed.reshape(len(packed), self.seen_orders.shape[1])
        return np.take_along_axis(flat, self.seen_orders[symmetries], 1).reshape(packed.shape)

    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array:
        return packed.astype(dtype, copy=False)

    def compiled_rules(self) -> CompiledRules:
        from stackers_env.games.own.kernels import RulesInPython  # which loads Numba

        return RulesInPython(np.zeros((2, 0), np.uint64), np.zeros(self.actions, np.uint16))

    def grid(self) -> Grid | None:
        lowest, highest = self.survey.lowest, self.survey.highest
        if len(self.shape) != 3 or lowest.min() < -1 or highest.max() > 1:
            return None
        games = self.random_games(_GRID_MOVES)
        seen = np.concatenate([self.seen_in(states[:-1]) for states in games])
        if not np.array_equal(seen, planes := seen.astype(np.int8)):
            return None
        cells, own = seen[0, 0].size, np.arange(self.actions)
        usual = np.where((own < cells) & (self.actions - cells in (0, 1)), own, -1)
        given = getattr(self.rules, "action_cells", None)
        return Grid(planes, self.seen_orders, usual if given is None else np.array([*given], int))
