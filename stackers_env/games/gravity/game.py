"""`Game`: any board with gravity. Its states are `Board`s, and its positions are `Discs`.

Numba is loaded only by the methods that take a batch.
"""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from stackers_env.errors import InputError
from stackers_env.games.gravity.geometry import Geometry, as_words
from stackers_env.games.interface import Array, CompiledGame, Flags, Grid, Integers, Moves

if TYPE_CHECKING:
    from stackers_env.games.gravity.bitboards import Discs
    from stackers_env.games.gravity.board import Board
    from stackers_env.games.gravity.compiled import GravityRules

_NAME = re.compile(
    r"(\d{1,6})[x*\u00d7](\d{1,6})[x*\u00d7](\d{1,6})(?:,connect=(\d{1,6}))?(,misere)?"
)
_MIDGAME = 3 / 16, 10 / 16  # the least and the most of the board that is filled


class Game(Geometry, CompiledGame):
    """Discs drop onto `columns` x `rows` pegs, each `levels` high. `Game()` is Stackers.

    A straight line of `connect` discs wins or, with `misere`, loses. A side is at most 16 long,
    and there are at most 512 cells. Classic Connect Four is `Game(7, 1, 6)`. With one level
    nothing drops, so Gomoku is `Game(15, 15, 1, connect=5)`.
    """

    has_tactics = has_pictures = is_observable = True
    observation_dtype = np.int8
    colours = "yellow", "red"
    move_word = "peg"

    def __post_init__(self) -> None:
        super().__post_init__()
        is_stackers = (self.columns, self.rows, self.levels, self.connect) == (4, 4, 4, 4)
        vars(self).update(
            actions=self.pegs,
            most_moves=self.cells,
            shape=(2 * self.cells,),
            action_orders=np.argsort(self.symmetries).astype(np.int64),
            has_solver=is_stackers and not self.misere,
            has_ladder=is_stackers and not self.misere,
        )

    @classmethod
    def parse(cls, text: str) -> Game:
        """The inverse of `str`: `7x1x6`, `3x3x3,connect=3` or `4x4x4,misere`."""
        if not (match := _NAME.fullmatch("".join(text.lower().split()))):
            raise InputError(
                f"{text!r:.40} is not a game: write it as 7x1x6, 3x3x3,connect=3 or 4x4x4,misere, "
                "or for other rules as openspiel:NAME or python:MODULE:NAME"
            )
        columns, rows, levels, connect, misere = match.groups()
        return canonical(cls(int(columns), int(rows), int(levels), int(connect or 4), bool(misere)))

    def __str__(self) -> str:
        connect = f",connect={self.connect}" * (self.connect != 4)
        return f"{self.columns}x{self.rows}x{self.levels}{connect}{',misere' * self.misere}"

    def __reduce__(self) -> tuple[object, ...]:
        return Game.parse, (str(self),)

    @property
    def layouts(self) -> dict[str, tuple[int, ...]]:
        floor = self.rows, self.columns
        grid, image = (2, self.levels, *floor), (*floor, 2 * self.levels)
        return {"flat": self.shape, "grid": grid, "image": image}

    def grid(self) -> Grid | None:
        if self.levels > 1 or self.cells < 3:
            return None
        example = self.observations(self.positions([self.start().after(0).after(1)]), np.int8)
        seen_orders = np.hstack([self.action_orders, self.cells + self.action_orders])
        planes = example.reshape(1, 2, self.rows, self.columns)
        return Grid(planes, seen_orders, np.arange(self.cells))

    def start(self) -> Board:
        return self._board_class(self)

    def read(self, moves: Moves) -> Board:
        return self._board_class.from_moves(moves, self)

    def write(self, moves: Sequence[int]) -> str:
        return " ".join(self.peg_names[peg] for peg in moves)

    def positions(self, states: Sequence[Board]) -> Discs:
        for game in (board.game for board in states):
            if game is not self and game != self:
                raise InputError(f"a board of {game} is not a position of {self}")
        masks = [b.discs[side] for b in states for side in (b.to_move, 1 - b.to_move)]
        return as_words(masks, self.words).reshape(-1, 2 * self.words)

    def starts(self, size: int) -> Discs:
        return np.zeros((size, 2 * self.words), np.uint64)

    def states(self, positions: Discs, moves: Sequence[Sequence[int]] | None = None) -> list[Board]:
        board = self._board_class
        if moves is None:
            return [board.from_observation(seen, self) for seen in self.observations(positions)]
        words = positions.astype(object).reshape(len(positions), 2, self.words)
        sides: Any = sum(words[:, :, word] << 64 * word for word in range(self.words))
        games = zip(sides.tolist(), moves, strict=True)
        return [board.from_parts(me, you, tuple(played), self) for (me, you), played in games]

    def unfinished(self, positions: Any) -> Discs:
        discs, width = np.ascontiguousarray(positions), 2 * self.words
        if discs.dtype != np.uint64 or discs.shape[1:] != (width,):
            raise InputError(
                f"positions are uint64 [n, {width}], not {discs.dtype} {list(discs.shape)}"
            )
        fault, row = self._kernels.first_fault(self.tables, discs)
        if fault == self._kernels.OVER:
            raise InputError(f"position {row}: the game is already over")
        if fault == self._kernels.IMPOSSIBLE:
            raise InputError(f"position {row} is not a board as the player to move sees it")
        return discs

    def is_obvious(self, positions: Discs) -> Flags:
        self._kernels.mark_obvious(self.tables, positions, marks := np.zeros(len(positions), bool))
        return marks

    def beyond_blocks(self, positions: Discs) -> tuple[Discs, Integers, Flags]:
        beyond, size = positions.copy(), len(positions)
        blocks, is_tie = np.zeros(size, np.int64), np.zeros(size, bool)
        self._kernels.play_blocks(self.tables, beyond, blocks, is_tie)
        return beyond, blocks, is_tie

    def baseline_actions(self, positions: Discs, tactical: bool, seeds: Sequence[int]) -> list[int]:
        masks = zip(self.masks(positions, tactical).tolist(), seeds, strict=True)
        pegs = range(self.pegs)
        return [random.Random(int(seed)).choice([*compress(pegs, mask)]) for mask, seed in masks]

    def random_midgames(self, size: int, rng: np.random.Generator) -> list[Array]:
        fewest, most = (int(share * self.cells) for share in _MIDGAME)
        plans = np.zeros(size, self._kernels.MIDGAME)
        plans["discs"] = rng.integers(fewest, most + 1, size)
        plans["seed"] = rng.bit_generator.random_raw(size)
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        self._kernels.draw_midgames(self.compiled_rules().chain_stack, plans, moves, lengths)
        return [moves, lengths]

    def packed_ends(self, ends: Discs, games: Integers, viewers: Integers) -> Discs:
        is_mover = (self.movers(ends)[games] == viewers)[:, None]
        return np.where(is_mover, ends[games], np.roll(ends, self.words, axis=1)[games])

    def turned(self, packed: Discs, symmetries: Integers) -> Discs:
        discs, images = np.ascontiguousarray(packed), np.zeros(packed.shape, np.uint64)
        self._kernels.turn(self.tables, discs, self._cell_images, symmetries, images)
        return images

    def observations(self, packed: Discs, dtype: DTypeLike = np.float32) -> Array:
        octets = np.ascontiguousarray(packed, "<u8").view(np.uint8).reshape(-1, 8 * self.words)
        bits = np.unpackbits(octets, axis=1, count=self.cells, bitorder="little")
        return bits.reshape(-1, 2 * self.cells).astype(dtype, copy=False)

    def from_observations(self, observations: ArrayLike) -> Discs:
        """They may be in any layout."""
        array, shapes = np.asarray(observations), self.layouts
        if array.shape[1:] not in shapes.values() or array.dtype.kind not in "biuf":
            flat, grid, image = (f"[n, {', '.join(map(str, shape))}]" for shape in shapes.values())
            raise InputError(
                f"observations should be numbers of shape {flat}, {grid} or {image}, "
                f"not {array.dtype} {list(array.shape)}"
            )
        if array.shape[1:] == shapes["image"]:
            array = np.moveaxis(array, -1, 1)
        if not ((array == 1) | (array == 0)).all():
            raise InputError("an observation holds only 0 and 1")
        sides = np.zeros((2 * len(array), 64 * self.words), bool)
        sides[:, : self.cells] = array.reshape(-1, self.cells)
        return np.packbits(sides, axis=1, bitorder="little").view("<u8").reshape(-1, 2 * self.words)

    def compiled_rules(self) -> GravityRules:
        from stackers_env.games.gravity.chains import new_chain_stack
        from stackers_env.games.gravity.compiled import GravityRules

        spare, listed = np.zeros((2, 4 * self.words), np.uint64), np.zeros(self.pegs, np.uint16)
        return GravityRules(self.tables, new_chain_stack(self.tables), spare, listed)

    @cached_property
    def tables(self) -> Any:
        """The record that the kernels of `bitboards.py` take."""
        from stackers_env.games.gravity.tables import tables_of

        return tables_of(self)

    @cached_property
    def _kernels(self) -> Any:
        from stackers_env.games.gravity import batches

        return batches

    @cached_property
    def _board_class(self) -> type[Board]:
        from stackers_env.games.gravity.board import Board  # whose default game is one of these

        return Board

    @cached_property
    def _cell_images(self) -> Integers:
        return np.array(self.cell_symmetries, np.int64)


STACKERS = Game()

# The solver and the ladder know this one game, by these names.
PEGS, CELLS, PEG_ZERO = STACKERS.pegs, STACKERS.cells, STACKERS.peg_zero
LINES, SYMMETRIES = STACKERS.lines, STACKERS.symmetries


def canonical(game: object) -> Game:
    """The game, as `STACKERS` itself if it is equal to that."""
    if not isinstance(game, Game):
        raise InputError(f"game should be a Game, such as Game(7, 1, 6), not {game!r:.40}")
    return STACKERS if game == STACKERS else game


def require_board(game: object, what: str) -> Game:
    if not isinstance(game, Game):
        raise InputError(f"{what} needs a board of pegs, and {game} has none")
    return game


def require_stackers(game: object, what: str) -> None:
    if game is not STACKERS and game != STACKERS:
        raise InputError(f"{what} is for the 4x4x4 game alone, not for {game}")


def discs_of(boards: Sequence[Board]) -> Discs:
    """`uint64[n, 2]`: the mover's discs and the other's, with bit `cell` set for each.

    On a board of more than 64 cells, each side takes several words.
    """
    return (boards[0].game if boards else STACKERS).positions(boards)
