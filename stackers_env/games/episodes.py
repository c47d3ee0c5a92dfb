"""Kernels that advance thousands of episodes at once, for the vector environment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackers_env.board import Board, trusted_board
from stackers_env.games.boards import discs_of
from stackers_env.games.interface import Flags, Integers
from stackers_env.games.rules import (
    Discs,
    landing,
    peg_of,
    play,
    playable,
    position_field,
    position_of,
    read_position,
    reward,
    sensible_moves,
    starting_position,
    write_position,
)
from stackers_env.games.tables import tables_of
from stackers_env.geometry import Game
from stackers_env.kernels.bits import NONE, ONE, Bits, lowest, random_member
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import WORD, low_word

RANDOM_SEAT, BOTH_SEATS = 2, 3

_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)

Episodes = NDArray[np.void]


def new_episodes(game: Game, size: int) -> Episodes:
    tables = tables_of(game)
    fields = [
        position_field(tables),
        ("seed", "u8"),
        ("length", "i2"),
        ("steps", "i2"),  # the caller's, as are the next two
        ("seat", "i1"),
        ("reward", "i1"),  # for the current step
        ("is_over", "?"),
        ("is_truncated", "?"),
        ("moves", "u1", (WORD * len(tables["whole"]),)),
    ]
    return np.zeros(size, np.dtype(fields, align=True))


def positions(episodes: Episodes) -> Discs:
    return np.ascontiguousarray(episodes["position"][:, :2]).reshape(len(episodes), -1)


@kernel
def _place(game: Record, episodes: Episodes, which: Flags, discs: Discs) -> None:
    position = position_of(game, discs)
    for index in range(len(episodes)):
        if which[index]:
            write_position(episodes[index], position)


def set_up(episodes: Episodes, which: Flags, board: Board) -> None:
    _place(tables_of(board.game), episodes, np.ascontiguousarray(which), discs_of([board])[0])
    episodes["length"][which] = len(board.moves)
    episodes["moves"][which, : len(board.moves)] = board.moves


def boards(game: Game, episodes: Episodes) -> list[Board]:
    words = episodes["position"][:, :2].astype(object)
    sides = sum(words[:, :, word] << WORD * word for word in range(words.shape[2]))
    columns = (episodes[name].tolist() for name in ("length", "is_over", "moves"))
    return [
        Board.from_moves(moves[:length], game)
        if is_over
        else trusted_board((you, me) if length % 2 else (me, you), tuple(moves[:length]), game)
        for (me, you), length, is_over, moves in zip(np.asarray(sides), *columns, strict=True)
    ]


@kernel
def _restart(game: Record, episode: Record, seat: int) -> None:
    write_position(episode, starting_position(game))
    episode.length = episode.steps = episode.reward = 0
    episode.is_over = episode.is_truncated = False
    if seat == RANDOM_SEAT:
        episode.seat = random_member(Bits(0b11), episode)
    else:
        episode.seat = 0 if seat == BOTH_SEATS else seat


@kernel
def _drop(game: Record, episode: Record, cell: int, sign: int) -> None:
    """`sign` is 1 for the caller's move, and -1 for the opponent's."""
    position = read_position(episode)
    episode.reward = sign * reward(game, position, cell)
    write_position(episode, play(game, position, cell))
    episode.moves[np.uintp(episode.length)] = peg_of(game, cell)
    episode.length += 1
    episode.is_over = (episode.reward != 0) | (episode.length == game.cells)


@kernel
def restart(game: Record, episodes: Episodes, which: Flags, seat: int) -> None:
    for index in range(len(episodes)):
        if which[index]:
            _restart(game, episodes[index], seat)


@kernel
def first_bad_action(game: Record, episodes: Episodes, actions: Integers, allow_full: bool) -> int:
    """Its index, or -1. Actions for finished games do not count."""
    for index in range(len(episodes)):
        episode, peg = episodes[index], actions[index]
        is_good = 0 <= peg < game.pegs and (
            allow_full or landing(game, read_position(episode), peg) != NONE
        )
        if not (is_good or episode.is_over or episode.is_truncated):
            return index
    return -1


@kernel
def play_actions(game: Record, episodes: Episodes, actions: Integers, seat: int) -> None:
    """The caller's moves. A finished game starts again instead."""
    for index in range(len(episodes)):
        episode = episodes[index]
        if episode.is_over or episode.is_truncated:
            _restart(game, episode, seat)
            continue
        episode.steps += 1
        cell = landing(game, read_position(episode), actions[index])
        if cell:
            _drop(game, episode, lowest(cell), as_int(1))
            if seat == BOTH_SEATS:
                episode.seat ^= 1
        else:
            episode.is_over, episode.reward = True, -1


@kernel
def reply_as_baseline(game: Record, episodes: Episodes, tactical: bool) -> None:
    for episode in episodes:
        if not episode.is_over and episode.length & 1 != episode.seat:
            position = read_position(episode)
            cells = sensible_moves(game, position) if tactical else playable(game, position)
            _drop(game, episode, random_member(cells, episode), as_int(-1))


@kernel
def reply_with(game: Record, episodes: Episodes, indices: Integers, pegs: Integers) -> None:
    for row in range(len(indices)):
        episode = episodes[indices[row]]
        _drop(game, episode, lowest(landing(game, read_position(episode), pegs[row])), as_int(-1))


@kernel
def _unpack(cells: Any, out: NDArray[Any], row: int, start: int, size: int) -> None:
    # Copying 8 ready-made values for each byte is much faster than testing bits.
    for byte in range(size // 8):
        values = _BITS_OF_BYTE[low_word(cells) & Bits(0xFF)]
        for place in range(8):
            out[row, np.uintp(start + 8 * byte + place)] = values[place]
        cells >>= Bits(8)
    for place in range(size % 8):
        out[row, np.uintp(start + size - size % 8 + place)] = low_word(cells) >> Bits(place) & ONE


@kernel
def observe(game: Record, episodes: Episodes, seen: NDArray[Any], masks: NDArray[np.int8]) -> None:
    """Fill `[n, 2 * cells]` and `[n, pegs]` with the view from each game's seat."""
    cells, pegs = game.cells, game.pegs
    for row in range(len(episodes)):
        episode = episodes[row]
        me, you, _, _ = read_position(episode)
        mine, theirs = (me, you) if episode.length & 1 == episode.seat else (you, me)
        _unpack(mine, seen, row, as_int(0), cells)
        _unpack(theirs, seen, row, cells, cells)
        open_pegs = NONE if episode.is_over else ~(me | you) >> Bits(cells - pegs)
        _unpack(open_pegs, masks, row, as_int(0), pegs)
