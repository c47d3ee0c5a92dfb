"""What a game is to the search and the trainer. They ask what it offers, never which game it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stackers_env.geometry import Game

Array = NDArray[Any]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

Positions = NDArray[Any]
"""A batch of states, one to a row, in whichever form the game finds quickest."""

Packed = NDArray[Any]
"""Positions as plain numbers. Evaluators take these, and samples store them."""


class Rules(Protocol):
    """A game for two players, with no chance and nothing hidden. `check_game` tests one.

    A state is any value, and is never changed. These members are optional:

    - `mover(state)` gives 0 or 1, for a game in which a player may move twice.
    - `symmetries` holds pairs of orders, such that `observation.ravel()[first]` goes with
      `policy[second]`. Samples are then turned at random.
    - `state_text(state)` and `action_name(state, action)` are shown to people.
    """

    actions: int
    """Moves are numbered from 0 to one less than this."""
    most_moves: int
    """A game that is not over after this many moves is a tie."""

    def start(self) -> Any:
        """The first state."""

    def legal(self, state: Any) -> Sequence[int]:
        """The mover's actions; none once the game is over."""

    def play(self, state: Any, action: int) -> Any:
        """The next state. The other player is to move in it, unless `mover` says otherwise."""

    def result(self, state: Any) -> int:
        """Of a game that is over: 1, 0 or -1 for its mover, the player who would move next."""

    def observe(self, state: Any) -> ArrayLike:
        """What the network sees, from the mover's side. The shape is always the same."""


class Step(NamedTuple):
    """After one move in each game of a batch."""

    positions: Positions
    is_over: Flags
    results: NDArray[np.int8]
    """Of the games that are over: 1, 0 or -1 for the first player."""


class AnyGame(ABC):
    """A game for whole batches of positions.

    `BoardGame` is any `Game`, compiled. `PythonGame` is a user's own `Rules`.
    """

    rules: Rules
    actions: int
    most_moves: int
    shape: tuple[int, ...]
    """Of one observation."""
    action_orders: Integers
    """`[symmetries, actions]`: `policy[action_orders[s]]` goes with a position turned by `s`."""

    # What a game may offer besides.
    board: Game | None = None
    """With pegs and cells come names for moves, pictures, sparse features and compiled rules."""
    tables: Any
    """For kernels. With no board they are empty, and the search asks Python for each new node."""
    has_tactics = False
    """Whether it sees wins, forced blocks and moves that lose at once, and knows transpositions."""
    has_solver = False
    fingerprint = ""
    """Of rules that a user may edit: it changes when they do."""

    @abstractmethod
    def positions(self, states: Sequence[Any]) -> Positions: ...

    @abstractmethod
    def states(self, positions: Positions) -> list[Any]:
        """Each as a `Board` or a `Turn`."""

    @abstractmethod
    def unfinished(self, positions: Any) -> Positions:
        """The positions, once it is sure that each has a move to make."""

    @abstractmethod
    def movers(self, positions: Positions) -> Integers:
        """0 for the first player, and 1 for the second."""

    @abstractmethod
    def masks(self, positions: Positions, sensible: bool = False) -> Flags:
        """`[n, actions]`: the legal moves or, if asked, those that tactics do not rule out."""

    def is_obvious(self, positions: Positions) -> Flags:
        """Where tactics decide the move, so that a search never asks its network."""
        return np.zeros(len(positions), bool)

    def beyond_blocks(self, positions: Positions) -> tuple[Positions, Integers, Flags]:
        """Each position after its forced blocks, their number, and where only a tie is left."""
        return positions, np.zeros(len(positions), np.int64), np.zeros(len(positions), bool)

    @abstractmethod
    def step(self, positions: Positions, actions: Integers) -> Step: ...

    @abstractmethod
    def replay(self, moves: Array, lengths: Array) -> tuple[Positions, Positions]:
        """The position before each of `moves[game, :length]`, game by game, and the last ones."""

    @abstractmethod
    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        """Moves `[size, most]` and lengths `[size]`, each up to `most`. None ends a game."""

    @abstractmethod
    def packed(self, positions: Positions, viewers: Integers | None = None) -> Packed:
        """As the movers see them or, where the game can show that, as `viewers` do."""

    @abstractmethod
    def turned(self, packed: Packed, symmetries: Integers) -> Packed: ...

    @abstractmethod
    def observations(self, packed: Packed, dtype: DTypeLike = np.float32) -> Array: ...

    def starts(self, size: int) -> Positions:
        return self.positions([self.rules.start()] * size)
