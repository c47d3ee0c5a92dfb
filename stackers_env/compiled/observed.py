"""Batches of observations, checked and turned into the positions that kernels take."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stackers_env.compiled.bits import Bits, count
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import LEVEL, LINES, Discs, peg_masks
from stackers_env.errors import InputError
from stackers_env.geometry import CELLS, PEGS
from stackers_env.layouts import disc_masks

_NO_FAULT, _IMPOSSIBLE, _OVER = range(3)


@kernel
def _has_row(discs: Bits) -> bool:
    found = False
    for index in range(len(LINES)):
        found |= LINES[index] & discs == LINES[index]
    return found


@kernel
def _first_fault(discs: Discs) -> tuple[int, int]:
    for row in range(len(discs)):
        me, you = discs[row, 0], discs[row, 1]
        taken = me | you
        if _has_row(me) or _has_row(you) or count(taken) == CELLS:
            return _OVER, row
        if me & you or taken >> LEVEL & ~taken or not 0 <= count(you) - count(me) <= 1:
            return _IMPOSSIBLE, row
    return _NO_FAULT, 0


def unfinished(discs: ArrayLike) -> Discs:
    """`[n, 2]` positions, once it is sure that each has a move to make."""
    discs = np.ascontiguousarray(discs)
    if discs.dtype != Bits or discs.shape[1:] != (2,):
        raise InputError(f"positions are uint64 [n, 2], not {discs.dtype} {list(discs.shape)}")
    fault, row = _first_fault(discs)
    if fault == _OVER:
        raise InputError(f"position {row}: the game is already over")
    if fault == _IMPOSSIBLE:
        raise InputError(f"position {row} is not a board as the player to move sees it")
    return discs


def unpack(discs: Discs) -> NDArray[np.uint8]:
    """`[n, 2]` positions as observations `[n, 128]`."""
    octets = np.ascontiguousarray(discs, "<u8").view(np.uint8)
    return np.unpackbits(octets, axis=1, bitorder="little")


def read_observations(
    observations: ArrayLike, masks: ArrayLike | None = None
) -> tuple[Discs, NDArray[np.bool_]]:
    """The positions of the games that wait for a move, and `[n]`: which games those are.

    An environment gives a finished game a mask of zeros.
    """
    discs = disc_masks(observations)
    waiting = np.ones(len(discs), bool)
    if masks is not None:
        masks = np.asarray(masks) != 0
        if masks.shape != (len(discs), PEGS):
            raise InputError(f"masks should be [{len(discs)}, {PEGS}], not {list(masks.shape)}")
        waiting = masks.any(axis=1)
        wrong = waiting & (masks != peg_masks(discs, sensible=False)).any(axis=1)
        if wrong.any():
            raise InputError(f"mask {wrong.argmax()} does not show the pegs that are not full")
        discs[~waiting] = 0
    return unfinished(discs)[waiting], waiting
