"""A `Game` as kernels call it. A position is the four masks of a `Position`, end to end."""

from typing import Any, NamedTuple

import numpy as np

from stackers_env.games.compiled import NO_ACTION, UNDECIDED, Actions, Words
from stackers_env.games.gravity.bitboards import (
    Position,
    after_forced_blocks,
    disc_count,
    landing,
    no_cells,
    peg_of,
    pegs_of,
    play,
    playable,
    position_of,
    reward,
    safe_moves,
    sensible_moves,
    winning_moves,
)
from stackers_env.games.gravity.chains import NO_CHAIN, ChainStack, winning_chain
from stackers_env.games.interface import Array
from stackers_env.kernels.bits import (
    NONE,
    ONE,
    Bits,
    count,
    has,
    hash_pair,
    lowest,
    random_member,
    scramble,
)
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import digest, low_word, read_like, write

_BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)


@kernel
def stored(game: Record, words: Words) -> Position:
    like = no_cells(game)
    me, you = read_like(words, 0, like), read_like(words, 1, like)
    return Position(me, you, read_like(words, 2, like), read_like(words, 3, like))


@kernel
def _store(words: Words, position: Position) -> None:
    write(words, 0, position.me)
    write(words, 1, position.you)
    write(words, 2, position.my_wins)
    write(words, 3, position.your_wins)


@kernel
def _unpack(cells: Any, out: Array, start: int, size: int) -> None:
    # Copying 8 ready-made values for each byte is much faster than testing bits.
    for byte in range(size // 8):
        values = _BITS_OF_BYTE[low_word(cells) & Bits(0xFF)]
        for place in range(8):
            out[np.uintp(start + 8 * byte + place)] = values[place]
        cells >>= Bits(8)
    for place in range(size % 8):
        out[np.uintp(start + size - size % 8 + place)] = low_word(cells) >> Bits(place) & ONE


class GravityRules(NamedTuple):
    """`games/compiled.py` explains each method. The list of moves has a place for every peg."""

    game: Record
    chain_stack: ChainStack
    spare: Words
    listed: Actions

    @kernel
    def enter(self, given: Words, position: Words) -> None:
        _store(position, position_of(self.game, given))

    @kernel
    def mover(self, position: Words) -> int:
        like = no_cells(self.game)
        return as_int(count(read_like(position, 0, like) | read_like(position, 1, like)) & 1)

    @kernel
    def is_legal(self, position: Words, action: int) -> bool:
        return bool(landing(self.game, stored(self.game, position), action) != NONE)

    @kernel
    def list_moves(self, position: Words, sensible: bool, actions: Actions) -> int:
        game, here = self.game, stored(self.game, position)
        pegs = pegs_of(game, sensible_moves(game, here) if sensible else playable(game, here))
        for peg in range(game.pegs):
            actions[peg] = peg if has(pegs, peg) else NO_ACTION
        return as_int(game.pegs)

    @kernel
    def play(self, position: Words, action: int, after: Words, skips: bool) -> int:
        game, here = self.game, stored(self.game, position)
        cell = lowest(landing(game, here, action))
        result = reward(game, here, cell) * (1 - 2 * (disc_count(here) & 1))
        here = play(game, here, cell)
        if skips and not result:
            here = after_forced_blocks(game, here)
        _store(after, here)
        return result if result or disc_count(here) == game.cells else UNDECIDED

    @kernel
    def baseline_action(self, position: Words, tactical: bool, dice: Record) -> int:
        game, here = self.game, stored(self.game, position)
        cells = sensible_moves(game, here) if tactical else playable(game, here)
        return peg_of(game, random_member(cells, dice))

    @kernel
    def roll_out(self, position: Words, dice: Record) -> int:
        game, here = self.game, stored(self.game, position)
        while playable(game, here):
            cell = random_member(playable(game, here), dice)
            if has(here.my_wins, cell):
                return reward(game, here, cell) * (1 - 2 * (disc_count(here) & 1))
            here = play(game, here, cell)
        return 0

    @kernel
    def judge(self, position: Words, deeply: bool) -> tuple[int, int]:
        game, here = self.game, stored(self.game, position)
        if winning_moves(game, here):
            return 1, lowest(pegs_of(game, winning_moves(game, here)))
        if not safe_moves(game, here):
            return -1, 0
        cell = winning_chain(here, self.chain_stack) if deeply else NO_CHAIN
        if cell != NO_CHAIN:
            return 1, peg_of(game, cell)
        return UNDECIDED, 0

    @kernel
    def likeness(self, position: Words, before: Words) -> tuple[Bits, Bits]:
        """Of the winning cells, and of the cells that were filled since `before`."""
        here, earlier = stored(self.game, position), stored(self.game, before)
        played = digest((here.me | here.you) ^ (earlier.me | earlier.you))
        return hash_pair(digest(here.my_wins), digest(here.your_wins)), scramble(played)

    @kernel
    def observe(self, position: Words, player: int, seen: Array) -> None:
        like, cells = no_cells(self.game), self.game.cells
        me, you = read_like(position, 0, like), read_like(position, 1, like)
        is_mover = count(me | you) & 1 == player
        _unpack(me if is_mover else you, seen, as_int(0), cells)
        _unpack(you if is_mover else me, seen, cells, cells)

    @kernel
    def mark_legal(self, position: Words, mask: Array) -> None:
        game, here = self.game, stored(self.game, position)
        _unpack(~(here.me | here.you) >> Bits(game.cells - game.pegs), mask, as_int(0), game.pegs)
