"""What a game is: one state at a time for people and agents, and whole batches for the search.

Callers ask what a game offers, and never which game it is.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stackers_env.errors import InputError

if TYPE_CHECKING:
    from stackers_env.games.compiled import CompiledRules

Array = NDArray[Any]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

Move = SupportsIndex | str
Moves = str | Iterable[Move]
Positions = NDArray[Any]
"""A batch of states, one to a row, in whichever form the game finds quickest."""
Packed = NDArray[Any]
"""Positions as plain numbers. Evaluators take these, and samples store them."""


class State:
    """A game after some moves. It is immutable, and players are 0 and 1 in order of play."""

    __slots__ = ()

    @property
    def game(self) -> AnyGame:
        raise NotImplementedError

    @property
    def moves(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def ply(self) -> int:
        """How many moves have been played."""
        return len(self.moves)

    @property
    def to_move(self) -> int:
        raise NotImplementedError

    @property
    def winner(self) -> int | None:
        raise NotImplementedError

    @property
    def legal_moves(self) -> Sequence[int]:
        raise NotImplementedError

    @property
    def is_over(self) -> bool:
        return not self.legal_moves

    def play(self, move: Move) -> Self:
        """The state after a move, which is an action's number or its name."""
        return self.after(self.action_of(move))

    def action_of(self, move: Move) -> int:
        """The legal action that `move` stands for. If there is none, it raises `InputError`."""
        raise NotImplementedError

    def after(self, action: int) -> Self:
        """`play`, for an action that is known to be legal."""
        raise NotImplementedError

    def value_for(self, player: int) -> int:
        """Of a game that is over: 1, 0 or -1."""
        return 0 if self.winner is None else 1 if self.winner == player else -1

    def sensible_moves(self) -> list[int]:
        """Wins, else moves after which the other side cannot win at once, else anything."""
        return list(self._sensible_among(self.legal_moves))

    def baseline_action(self, tactical: bool, rng: random.Random) -> int:
        """What `random` plays, or `tactical`."""
        if not tactical:
            return int(rng.choice(self.legal_moves))
        return next(self._sensible_among(rng.sample(self.legal_moves, len(self.legal_moves))))

    def _sensible_among(self, actions: Sequence[int]) -> Iterator[int]:
        """One by one, as it takes every reply to show that a move is safe."""
        player, afters = self.to_move, {int(action): self.after(action) for action in actions}

        def is_safe(after: State) -> bool:
            if after.is_over or after.to_move == player:
                return after.winner != 1 - player
            return all(after.after(reply).winner != 1 - player for reply in after.legal_moves)

        for is_wanted in (lambda after: after.winner == player, is_safe, lambda _: True):
            wanted = (action for action, after in afters.items() if is_wanted(after))
            if (first := next(wanted, None)) is not None:
                yield first
                yield from wanted
                return

    def observation(self, player: int) -> Array | None:
        """What a player sees. `None` if the rules do not say, as they need not off turn."""
        raise NotImplementedError

    def for_user(self) -> Any:
        """What a user's function is given. Nothing that it does to that can change the game."""
        return self

    def action_name(self, action: int) -> str:
        """Of a legal action. `action_of` reads it back."""
        raise NotImplementedError

    def names_of(self, actions: Iterable[int]) -> str:
        """Of actions that follow one another from here."""
        state, names = self, []
        for action in actions:
            names.append(state.action_name(action))
            state = state.after(action)
        return " ".join(names)

    def choices(self) -> str:
        """What a person may type for a move."""
        raise NotImplementedError

    def diagram(self, red_starts: bool = False) -> str:
        raise NotImplementedError

    def status(self, red_starts: bool = False) -> str:
        sides = self.game.sides(red_starts)
        if self.winner is not None:
            return f"{sides[self.winner].capitalize()} wins"
        return "A tie" if self.is_over else f"{sides[self.to_move].capitalize()} to move"

    def text(self, red_starts: bool = False) -> str:
        return f"{self.diagram(red_starts)}\n{self.status(red_starts)}"

    @property
    def is_cut_off(self) -> bool:
        """Whether `most_moves` ended the game, which the rules would have let go on."""
        return False

    def history(self) -> list[Self]:
        """Every state of the game so far, from the start to this one."""
        states: list[Any] = [self.game.start()]
        for action in self.moves:
            states.append(states[-1].after(action))
        return states

    def unfinished(self) -> Self:
        if self.is_over:
            raise InputError(f"the game is over at move {self.ply}")
        return self


class Step(NamedTuple):
    """After one move in each game of a batch."""

    positions: Positions
    is_over: Flags
    results: NDArray[np.int8]
    """Of the games that are over: 1, 0 or -1 for the first player."""


class Grid(NamedTuple):
    """Of a game that is seen as planes of 0 and 1, or of -1 too."""

    examples: NDArray[np.int8]
    """`[n, planes, rows, columns]`: enough observations to show what a cell can hold."""
    seen_orders: Integers
    """`action_orders`, for the numbers of an observation."""
    action_cells: Integers
    """The cell of each action, or -1."""


class AnyGame:
    """A game for two players, with no chance and nothing hidden. `str` gives its name."""

    actions: int
    most_moves: int
    shape: tuple[int, ...]
    """Of one observation."""
    action_orders: Integers
    """`[symmetries, actions]`: `policy[action_orders[s]]` goes with a position turned by `s`."""

    # What a game may offer besides.
    is_compiled = False
    """Whether kernels can make its moves. If not, a search of it holds the GIL."""
    has_tactics = False
    """Whether the search sees its wins, forced blocks and losing moves without trying them."""
    has_solver = False
    has_ladder = False
    has_pictures = False
    is_observable = False
    """Whether an observation gives its position back, by `from_observations`."""
    observation_dtype: DTypeLike = np.float32
    """The smallest that holds any observation."""
    colours: tuple[str, str] | None = None
    move_word = "move"
    fingerprint = ""
    """Of rules that a user may edit: it changes when they do."""

    @property
    def layouts(self) -> dict[str, tuple[int, ...]]:
        """The shapes in which the environments can show an observation."""
        return {"flat": self.shape}

    @property
    def largest_inputs(self) -> Floats:
        """How large each number of an observation gets."""
        return np.ones(self.shape, np.float32)

    def grid(self) -> Grid | None:
        """What a window network needs to know, if the game suits one."""
        return None

    def sides(self, red_starts: bool = False) -> tuple[str, ...]:
        """What people call the players, in order of play."""
        if not self.colours:
            return "the first player", "the second player"
        return self.colours[::-1] if red_starts else self.colours

    def check_learnable(self) -> None:
        """Raises `InputError` if self-play could teach nothing."""

    # One state at a time.

    def start(self) -> State:
        raise NotImplementedError

    def read(self, moves: Moves) -> State:
        """The state after a move list. A bad move raises `InputError`, with its number."""
        raise NotImplementedError

    def write(self, moves: Sequence[int]) -> str | list[int]:
        """A move list for a file, which `read` takes."""
        return [int(move) for move in moves]

    def state_of(self, given: Any) -> State:
        """From a `State`, or from whatever `State.for_user` gives."""
        if not isinstance(given, State):
            raise InputError(f"{given!r:.40} is not a Board; `act` takes observations")
        return given

    # Whole batches.

    def positions(self, states: Sequence[Any]) -> Positions:
        raise NotImplementedError

    def starts(self, size: int) -> Positions:
        return self.positions([self.start()]).repeat(size, axis=0)

    def states(self, positions: Positions, moves: Sequence[Sequence[int]] | None = None) -> Any:
        """A list of `State`s. `moves` are those that led to each, where the caller knows them."""
        raise NotImplementedError

    def unfinished(self, positions: Any) -> Positions:
        """The positions, once it is sure that each has a move to make."""
        raise NotImplementedError

    def movers(self, positions: Positions) -> Integers:
        raise NotImplementedError

    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        """`[n, actions]`: the legal moves or, if asked, those that tactics do not rule out."""
        raise NotImplementedError

    def is_obvious(self, positions: Positions) -> Flags:
        """Where tactics decide the move, so that a search never asks its network."""
        return np.zeros(len(positions), bool)

    def beyond_blocks(self, positions: Positions) -> tuple[Positions, Integers, Flags]:
        """Each position after its forced blocks, their number, and where only a tie is left."""
        return positions, np.zeros(len(positions), np.int64), np.zeros(len(positions), bool)

    def step(self, positions: Positions, actions: Integers) -> Step:
        raise NotImplementedError

    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        """The position before each of `moves[game, :length]`, game by game, and the last ones."""
        raise NotImplementedError

    def baseline_actions(self, positions: Positions, tactical: bool, seeds: Sequence[int]) -> Any:
        """What `random` or `tactical` plays in each. That depends on it and its seed alone."""
        raise NotImplementedError

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        """Moves `[size, most]` and lengths `[size]`, each up to `most`. None ends a game."""
        raise NotImplementedError

    def random_midgames(self, size: int, rng: np.random.Generator) -> list[Array]:
        """As `random_openings`, but much longer, and still open. Only tactics can find those."""
        raise InputError(f"selfplay.midgame_share needs a board, and {self} has none")

    def packed(self, positions: Positions) -> Packed:
        return positions

    def packed_ends(self, ends: Positions, games: Integers, viewers: Integers) -> Packed:
        """`ends[games]` as `viewers` see them, or as their movers do if the game cannot say."""
        return self.packed(ends)[games]

    def turned(self, packed: Packed, symmetries: Integers) -> Packed:
        raise NotImplementedError

    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array:
        raise NotImplementedError

    def from_observations(self, observations: ArrayLike) -> Positions:
        """The inverse of `observations`, for a game that `is_observable`."""
        raise NotImplementedError

    def compiled_rules(self) -> CompiledRules:
        """What kernels know of the game. It holds scratch space, so each thread needs its own."""
        raise NotImplementedError


class CompiledGame(AnyGame):
    """A game whose positions are rows of `uint64`, and whose batches go through its kernels."""

    is_compiled = True

    def movers(self, positions: Positions) -> Integers:
        movers = np.zeros(len(positions), np.int64)
        _kernels().list_movers(self.compiled_rules(), positions, movers)
        return movers

    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        masks = np.zeros((len(positions), self.actions), bool)
        _kernels().mark_moves(self.compiled_rules(), positions, sensible, masks)
        return masks

    def step(self, positions: Positions, actions: Integers) -> Step:
        size = len(positions)
        step = Step(positions.copy(), np.zeros(size, bool), np.zeros(size, np.int8))
        _kernels().step(self.compiled_rules(), actions.astype(np.int64), *step)
        return step

    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        moves, lengths = moves.astype(np.int64), lengths.astype(np.int64)
        last = self.starts(len(lengths))
        before = np.empty((lengths.sum(), last.shape[1]), np.uint64)
        if not _kernels().replay(self.compiled_rules(), moves, lengths, before, last):
            raise InputError(f"{self} no longer allows a move of a game that was played")
        return before, last

    def baseline_actions(self, positions: Positions, tactical: bool, seeds: Sequence[int]) -> Any:
        dice = np.array([(int(seed) % 2**64,) for seed in seeds], _kernels().DICE)
        actions = np.zeros(len(positions), np.int64)
        _kernels().choose_as_baseline(self.compiled_rules(), positions, tactical, dice, actions)
        return actions.tolist()

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        draws, [start] = rng.random((size, 1 + most)), self.starts(1)
        _kernels().draw_openings(self.compiled_rules(), start, draws, moves, lengths)
        return [moves, lengths]


def _kernels() -> Any:
    from stackers_env.games import batches  # which loads Numba

    return batches
