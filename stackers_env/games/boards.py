"""Any `Game` as an `AnyGame`. Its states are `Board`s, and its positions are `Discs`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.games import batches
from stackers_env.games.chains import new_chain_stack
from stackers_env.games.interface import AnyGame, Array, Flags, Integers, Step
from stackers_env.games.lookup import BoardRules
from stackers_env.games.rules import Discs
from stackers_env.games.tables import as_words, tables_of, words_for
from stackers_env.geometry import STACKERS, Game, canonical
from stackers_env.layouts import flattened

_MIDGAME = 3 / 16, 10 / 16  # the least and the most of the board that is filled


class BoardGame(AnyGame):
    board: Game
    has_tactics = True

    def __init__(self, board: Game) -> None:
        self.board, self.rules, self.tables = board, BoardRules(board), tables_of(board)
        self.actions, self.most_moves, self.shape = board.pegs, board.cells, (2 * board.cells,)
        self.action_orders = np.argsort(board.symmetries).astype(np.int64)
        self.has_solver = board is STACKERS
        self._words, self._cell_images = words_for(board), np.array(board.cell_symmetries, np.int64)

    def __str__(self) -> str:
        return str(self.board)

    def __reduce__(self) -> tuple[object, ...]:
        return board_game, (self.board,)

    def positions(self, states: Sequence[Board]) -> Discs:
        for game in (board.game for board in states):
            if game is not self.board and game != self.board:
                raise InputError(f"a board of {game} is not a position of {self}")
        masks = [b.discs[side] for b in states for side in (b.to_move, 1 - b.to_move)]
        return as_words(masks, self._words).reshape(-1, 2 * self._words)

    def states(self, positions: Discs) -> list[Board]:
        return [Board.from_observation(seen, self.board) for seen in self.observations(positions)]

    def unfinished(self, positions: Any) -> Discs:
        discs, width = np.ascontiguousarray(positions), 2 * self._words
        if discs.dtype != np.uint64 or discs.shape[1:] != (width,):
            raise InputError(
                f"positions are uint64 [n, {width}], not {discs.dtype} {list(discs.shape)}"
            )
        fault, row = batches.first_fault(self.tables, discs)
        if fault == batches.OVER:
            raise InputError(f"position {row}: the game is already over")
        if fault == batches.IMPOSSIBLE:
            raise InputError(f"position {row} is not a board as the player to move sees it")
        return discs

    def disc_counts(self, positions: Discs) -> Integers:
        batches.count_discs(positions, counts := np.zeros(len(positions), np.int64))
        return counts

    def movers(self, positions: Discs) -> Integers:
        return self.disc_counts(positions) % 2

    def masks(self, positions: Discs, sensible: bool = False) -> Flags:
        masks = np.zeros((len(positions), self.actions), bool)
        batches.mark_moves(self.tables, positions, sensible, masks)
        return masks

    def is_obvious(self, positions: Discs) -> Flags:
        batches.mark_obvious(self.tables, positions, marks := np.zeros(len(positions), bool))
        return marks

    def beyond_blocks(self, positions: Discs) -> tuple[Discs, Integers, Flags]:
        beyond, size = positions.copy(), len(positions)
        blocks, is_tie = np.zeros(size, np.int64), np.zeros(size, bool)
        batches.play_blocks(self.tables, beyond, blocks, is_tie)
        return beyond, blocks, is_tie

    def step(self, positions: Discs, actions: Integers) -> Step:
        size = len(positions)
        step = Step(positions.copy(), np.zeros(size, bool), np.zeros(size, np.int8))
        batches.step(self.tables, step.positions, actions.astype(np.int64), *step[1:])
        return step

    def replay(self, moves: Array, lengths: Array) -> tuple[Discs, Discs]:
        moves, lengths = moves.astype(np.int64), lengths.astype(np.int64)
        before, last = (np.zeros((n, 2 * self._words), "u8") for n in (lengths.sum(), len(lengths)))
        batches.replay(self.tables, moves, lengths, before, last)
        return before, last

    def random_openings(self, size: int, most: int, rng: np.random.Generator) -> list[Array]:
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        batches.draw_openings(self.tables, rng.random((size, 1 + most)), moves, lengths)
        return [moves, lengths]

    def random_midgames(self, size: int, rng: np.random.Generator) -> list[Array]:
        """As `random_openings`, but much longer, and with no chain of threats for either side."""
        fewest, most = (int(share * self.most_moves) for share in _MIDGAME)
        plans = np.zeros(size, batches.MIDGAME)
        plans["discs"] = rng.integers(fewest, most + 1, size)
        plans["seed"] = rng.bit_generator.random_raw(size)
        moves, lengths = np.zeros((size, most), np.int64), np.zeros(size, np.int64)
        batches.draw_midgames(new_chain_stack(self.tables), plans, moves, lengths)
        return [moves, lengths]

    def packed(self, positions: Discs, viewers: Integers | None = None) -> Discs:
        if viewers is None:
            return positions
        is_mover = (self.movers(positions) == viewers)[:, None]
        return np.where(is_mover, positions, np.roll(positions, self._words, axis=1))

    def turned(self, packed: Discs, symmetries: Integers) -> Discs:
        discs, images = np.ascontiguousarray(packed), np.zeros(packed.shape, np.uint64)
        batches.turn(self.tables, discs, self._cell_images, symmetries, images)
        return images

    def observations(self, packed: Discs, dtype: DTypeLike = np.float32) -> Array:
        octets = np.ascontiguousarray(packed, "<u8").view(np.uint8).reshape(-1, 8 * self._words)
        bits = np.unpackbits(octets, axis=1, count=self.most_moves, bitorder="little")
        return bits.reshape(-1, 2 * self.most_moves).astype(dtype, copy=False)

    def from_observations(self, observations: ArrayLike) -> Discs:
        """The inverse of `observations`, for any layout."""
        sides = flattened(observations, self.board).reshape(-1, self.most_moves)
        padded = np.pad(sides, ((0, 0), (0, 64 * self._words - self.most_moves)))
        words = np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view("<u8")
        return words.reshape(-1, 2 * self._words)

    def waiting(self, observations: ArrayLike, masks: ArrayLike | None) -> tuple[Discs, Flags]:
        """The positions of an environment's games that wait for a move, and which games those are.

        An environment gives a finished game a mask of zeros.
        """
        discs = self.from_observations(observations)
        waiting = np.ones(len(discs), bool)
        if masks is not None:
            masks, shape = np.asarray(masks) != 0, [len(discs), self.actions]
            if list(masks.shape) != shape:
                raise InputError(f"masks should be {shape}, not {list(masks.shape)}")
            waiting = masks.any(axis=1)
            wrong = waiting & (masks != self.masks(discs)).any(axis=1)
            if wrong.any():
                raise InputError(f"mask {wrong.argmax()} does not show the pegs that are not full")
            discs[~waiting] = 0
        return self.unfinished(discs)[waiting], waiting


@lru_cache(maxsize=16)
def board_game(game: Game) -> BoardGame:
    return BoardGame(canonical(game))


def discs_of(boards: Sequence[Board]) -> Discs:
    """`uint64[n, 2]`: the mover's discs and the other's, with bit `cell` set for each.

    On a board of more than 64 cells, each side takes several words.
    """
    return board_game(boards[0].game if boards else STACKERS).positions(boards)
