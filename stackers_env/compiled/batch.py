"""Kernels that advance thousands of games at once, for the vector environment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackers_env.board import Board, trusted_board
from stackers_env.compiled.bits import NONE, ONE, Bits, has, lowest, random_member
from stackers_env.compiled.jit import Record, as_int, kernel
from stackers_env.compiled.rules import (
    POSITION_FIELDS,
    Position,
    baseline_cell,
    discs_of,
    landing,
    play,
    position_of,
    read_position,
    write_position,
)
from stackers_env.geometry import CELLS, PEGS

RANDOM_SEAT, BOTH_SEATS = 2, 3

GAME = np.dtype(
    [
        *POSITION_FIELDS,
        ("seed", "u8"),
        ("length", "i1"),
        ("seat", "i1"),  # the caller's
        ("is_over", "?"),
        ("is_truncated", "?"),
        ("steps", "i1"),  # the caller's
        ("reward", "i1"),  # the caller's, for the current step
        ("moves", "i1", CELLS),
    ],
    align=True,
)

_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)

Games = NDArray[np.void]
Flags = NDArray[np.bool_]
Pegs = NDArray[np.int64]


def new_games(size: int) -> Games:
    return np.zeros(size, GAME)


def set_up(games: Games, which: Flags, board: Board) -> None:
    for name, value in position_of(*discs_of([board])[0])._asdict().items():
        games[name][which] = value
    games["length"][which] = len(board.moves)
    games["moves"][which, : len(board.moves)] = board.moves


def boards(games: Games) -> list[Board]:
    columns = (games[name].tolist() for name in ("me", "you", "length", "is_over", "moves"))
    return [
        Board.from_moves(moves[:length])
        if is_over
        else trusted_board((you, me) if length % 2 else (me, you), tuple(moves[:length]))
        for me, you, length, is_over, moves in zip(*columns, strict=True)
    ]


@kernel
def _restart(game: Record, seat: int) -> None:
    write_position(game, Position(NONE, NONE, NONE, NONE))
    game.length = game.steps = game.reward = 0
    game.is_over = game.is_truncated = False
    if seat == RANDOM_SEAT:
        game.seat = random_member(Bits(0b11), game)
    else:
        game.seat = 0 if seat == BOTH_SEATS else seat


@kernel
def _drop(game: Record, cell: int, reward_for_a_win: int) -> None:
    position = read_position(game)
    wins = has(position.my_wins, cell)
    write_position(game, play(position, cell))
    game.moves[np.uintp(game.length)] = cell & (PEGS - 1)
    game.length += 1
    game.is_over = wins | (game.length == CELLS)
    game.reward = reward_for_a_win if wins else 0


@kernel
def restart(games: Games, which: Flags, seat: int) -> None:
    for index in range(len(games)):
        if which[index]:
            _restart(games[index], seat)


@kernel
def first_bad_action(games: Games, actions: Pegs, allow_full: bool) -> int:
    """Its index, or -1. Actions for finished games do not count."""
    for index in range(len(games)):
        game, peg = games[index], actions[index]
        is_good = 0 <= peg < PEGS and (allow_full or landing(read_position(game), peg) != NONE)
        if not (is_good or game.is_over or game.is_truncated):
            return index
    return -1


@kernel
def play_actions(games: Games, actions: Pegs, seat: int) -> None:
    """The caller's moves. A finished game starts again instead."""
    for index in range(len(games)):
        game = games[index]
        if game.is_over or game.is_truncated:
            _restart(game, seat)
            continue
        game.steps += 1
        cell = landing(read_position(game), actions[index])
        if cell:
            _drop(game, lowest(cell), as_int(1))
            if seat == BOTH_SEATS:
                game.seat ^= 1
        else:
            game.is_over, game.reward = True, -1


@kernel
def reply_as_baseline(games: Games, tactical: bool) -> None:
    for game in games:
        if not game.is_over and game.length & 1 != game.seat:
            _drop(game, baseline_cell(read_position(game), tactical, game), as_int(-1))


@kernel
def reply_with(games: Games, indices: Pegs, pegs: Pegs) -> None:
    for row in range(len(indices)):
        game = games[indices[row]]
        _drop(game, lowest(landing(read_position(game), pegs[row])), as_int(-1))


@kernel
def observe(games: Games, observations: NDArray[Any], masks: NDArray[np.int8]) -> None:
    """Fill `[n, 128]` and `[n, 16]` with the view from each game's seat."""
    for index in range(len(games)):
        game = games[index]
        on_turn = game.length & 1 == game.seat
        mine, theirs = (game.me, game.you) if on_turn else (game.you, game.me)
        # Copying 8 ready-made values for each byte is much faster than testing bits.
        for byte in range(8):
            shift = Bits(8 * byte)
            own, other = mine >> shift & Bits(0xFF), theirs >> shift & Bits(0xFF)
            for place in range(8):
                observations[index, 8 * byte + place] = _BITS_OF_BYTE[own, place]
            for place in range(8):
                observations[index, CELLS + 8 * byte + place] = _BITS_OF_BYTE[other, place]
        open_pegs = NONE if game.is_over else ~(mine | theirs) >> Bits(48)
        for peg in range(PEGS):
            masks[index, peg] = open_pegs >> Bits(peg) & ONE
