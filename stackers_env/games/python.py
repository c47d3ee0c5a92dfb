"""A user's own `Rules` as an `AnyGame`, whose positions are `Turn`s."""

from __future__ import annotations

import hashlib
import operator
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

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

_FINGERPRINT_MOVES = 500


def fault(game: object, member: str, problem: str, moves: Sequence[int]) -> InputError:
    place = f"After the moves {[int(move) for move in moves]}" if moves else "At the start"
    return InputError(f"{game} breaks the contract of agents.Rules. {place}, {member} {problem}")


class Turn:
    """A state, with all that a `Board` would say of it. It is immutable.

    What the rules answer is checked here, since kernels index by it and do not look at bounds.
    """

    __slots__ = ("game", "legal_moves", "moves", "state", "to_move", "winner")

    def __init__(
        self, game: PythonGame, state: Any, moves: tuple[int, ...] = (), to_move: int = 0
    ) -> None:
        """`to_move` is 0 for the first player. Rules that have a `mover` overrule it."""
        self.game, self.state, self.moves, self.to_move = game, state, moves, to_move
        self.winner: int | None = None
        if game.mover:
            if (mover := game.mover(state)) not in (0, 1):
                raise fault(game, "mover()", f"should give 0 or 1, not {mover!r:.40}", moves)
            self.to_move = int(mover != game.first_mover)
        legal = self.legal_moves = sorted(game.rules.legal(state))
        if not legal:
            if (result := game.rules.result(state)) not in (1, 0, -1):
                raise fault(game, "result()", f"should give 1, 0 or -1, not {result!r:.40}", moves)
            self.winner = self.to_move ^ int(result < 0) if result else None
        elif legal[0] < 0 or legal[-1] >= game.actions or len(set(legal)) < len(legal):
            raise fault(game, "legal()", _why_not_actions(legal, game.actions), moves)
        elif len(moves) >= game.most_moves:
            self.legal_moves = []

    @property
    def is_over(self) -> bool:
        return not self.legal_moves

    def after(self, action: int) -> Turn:
        """`play`, for an action that is known to be legal."""
        game = self.game
        state = game.rules.play(self.state, action)
        return Turn(game, state, (*self.moves, action), 1 - self.to_move)

    def play(self, move: Any) -> Turn:
        """The turn after a move, which is an action's number or its name."""
        if self.is_over:
            raise InputError("the game is already over")
        if (action := self._action_of(move)) not in self.legal_moves:
            raise InputError(f"{move!r:.40} is not a legal action. Use {self.choices():.300}")
        return self.after(action)

    def _action_of(self, move: Any) -> int:
        with suppress(TypeError):
            return -1 if isinstance(move, bool) else operator.index(move)
        if (word := str(move).strip().lower()).isdecimal():
            return int(word[:9])
        return next((a for a in self.legal_moves if self.action_name(a).lower() == word), -1)

    def action_name(self, action: int) -> str:
        """What the rules call one of the legal actions, or else its number."""
        name = getattr(self.game.rules, "action_name", None)
        return str(name(self.state, action) if callable(name) else action)

    def choices(self) -> str:
        """The legal actions, for a person to choose from."""
        names = ((str(action), self.action_name(action)) for action in self.legal_moves)
        return ", ".join(name if name == number else f"{number} ({name})" for number, name in names)

    def __str__(self) -> str:
        text = getattr(self.game.rules, "state_text", None)
        return str(text(self.state) if callable(text) else self.game.packed([self])[0]).rstrip()

    def __repr__(self) -> str:
        return f"<Turn of {self.game} after {list(self.moves)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Turn) and (self.moves, self.game) == (other.moves, other.game)

    def __hash__(self) -> int:
        return hash(self.moves)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _why_not_actions(legal: list[int], actions: int) -> str:
    if len(legal) == actions and set(legal) <= {0, 1}:
        return "should list the numbers of the actions, and not give a mask"
    if legal[0] < 0 or legal[-1] >= actions:
        stray = legal[0] if legal[0] < 0 else legal[-1]
        return (
            f"should list actions from 0 to {actions - 1}, not {stray}. A pass needs one of those"
        )
    return "should list each action once"


def batch_of(turns: Iterable[Turn]) -> Positions:
    return np.fromiter(turns, object)


class PythonGame(AnyGame):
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
            isinstance(other, PythonGame) and self.fingerprint == other.fingerprint
        )

    def __hash__(self) -> int:
        return hash((self.actions, self.most_moves))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return PythonGame, (self.rules, str(self._name))

    def start(self) -> Turn:
        return Turn(self, self.rules.start())

    def random_games(self, moves: int) -> Iterator[list[Turn]]:
        """Always the same ones, until they have so many moves in all."""
        roll = random.Random(0).random  # the one method that Python promises to keep
        while moves > 0:
            turns = [self.start()]
            while legal := turns[-1].legal_moves:
                turns.append(turns[-1].after(legal[int(roll() * len(legal))]))
            moves -= len(turns)
            yield turns

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        """A digest of some random games, which nearly any change to the rules changes."""
        digest = hashlib.sha256(repr((self.actions, self.shape)).encode())
        for turns in self.random_games(_FINGERPRINT_MOVES):
            facts = [(turn.to_move, turn.winner, [*map(int, turn.legal_moves)]) for turn in turns]
            digest.update(repr(facts).encode() + self.packed(turns).round(3).tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return np.shape(self.rules.observe(self.rules.start()))

    @cached_property
    def tables(self) -> Any:
        from stackers_env.games.tables import no_tables  # which loads Numba

        return no_tables()

    @cached_property
    def symmetries(self) -> list[tuple[list[int], list[int]]]:
        """Orders of the observation and of the actions. The first pair changes nothing."""
        unturned = list(range(int(np.prod(self.shape)))), list(range(self.actions))
        given = [(list(seen), list(moves)) for seen, moves in getattr(self.rules, "symmetries", ())]
        return [unturned, *(pair for pair in given if pair != unturned)]

    @cached_property
    def action_orders(self) -> Integers:  # type: ignore[override]
        return np.array([actions for _, actions in self.symmetries], np.int64)

    @cached_property
    def _seen_orders(self) -> Integers:
        return np.array([seen for seen, _ in self.symmetries], np.int64)

    def positions(self, states: Sequence[Any]) -> Positions:
        return batch_of(state if isinstance(state, Turn) else Turn(self, state) for state in states)

    def states(self, positions: Positions) -> list[Turn]:
        return list(positions)

    def unfinished(self, positions: Positions) -> Positions:
        if not all(turn.legal_moves for turn in positions):
            raise InputError("the game is already over")
        return positions

    def observed(self, observations: ArrayLike, masks: ArrayLike | None) -> tuple[Packed, Flags]:
        """An environment's observations and masks, checked. With no masks, all is legal."""
        seen = np.asarray(observations, np.float32)
        shapes = [len(seen), *self.shape], [len(seen), self.actions]
        legal = np.ones(shapes[1], bool) if masks is None else np.asarray(masks) != 0
        if (given := (list(seen.shape), list(legal.shape))) != shapes:
            raise InputError(f"observations and masks should have the shapes {shapes}, not {given}")
        return seen, legal

    def movers(self, positions: Positions) -> Integers:
        return np.array([turn.to_move for turn in positions], np.int64)

    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        masks = np.zeros((len(positions), self.actions), bool)
        for mask, turn in zip(masks, positions, strict=True):
            mask[turn.legal_moves] = True
        return masks

    def step(self, positions: Positions, actions: Integers) -> Step:
        after = batch_of(map(Turn.after, positions, actions.tolist()))
        results = np.array([{0: 1, 1: -1, None: 0}[turn.winner] for turn in after], np.int8)
        return Step(after, np.array([turn.is_over for turn in after], bool), results)

    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        before, last = [], []
        for actions, length in zip(moves, lengths, strict=True):
            turn = self.start()
            for action in actions[:length].tolist():
                if action not in turn.legal_moves:
                    raise fault(self, "legal()", f"no longer allows {action}", turn.moves)
                before.append(turn)
                turn = turn.after(action)
            last.append(turn)
        return batch_of(before), batch_of(last)

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        for row in range(size):
            turn = self.start()
            for _ in range(rng.integers(most + 1)):
                after = turn.after(turn.legal_moves[rng.integers(len(turn.legal_moves))])
                turn = turn if after.is_over else after
            lengths[row] = len(turn.moves)
            moves[row, : lengths[row]] = turn.moves
        return [moves, lengths]

    def packed(self, positions: Any, viewers: Integers | None = None) -> Packed:
        observe = self.rules.observe
        seen = np.array([observe(turn.state) for turn in positions], np.float32)
        return seen.reshape(len(positions), *self.shape)

    def turned(self, packed: Packed, symmetries: Integers) -> Packed:
        if len(self.symmetries) == 1:
            return np.ascontiguousarray(packed)
        flat = packed.reshape(len(packed), self._seen_orders.shape[1])
        return np.take_along_axis(flat, self._seen_orders[symmetries], 1).reshape(packed.shape)

    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array:
        return packed.astype(dtype, copy=False)
