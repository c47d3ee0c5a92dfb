"""Turns searches into labels that are right on every position, however obvious it is."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from agents.players.base import Labels
from agents.search.compiled.result import SearchResult
from stackers_env.compiled.bits import count
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import (
    Discs,
    after_forced_blocks,
    disc_count,
    peg_masks,
    position_of,
    winning_moves,
)
from stackers_env.geometry import CELLS


@kernel
def _play_blocks(discs: Discs, blocks: NDArray[np.int64], is_tie: NDArray[np.bool_]) -> None:
    """Play and count the forced blocks of each position, unless all that is left is a tie."""
    for row in range(len(discs)):
        position = after_forced_blocks(position_of(discs[row, 0], discs[row, 1]))
        is_tie[row] = disc_count(position) >= CELLS - 1 and not winning_moves(position)
        if not is_tie[row]:
            blocks[row] = disc_count(position) - count(discs[row, 0] | discs[row, 1])
            discs[row, 0], discs[row, 1] = position.me, position.you


def label(discs: Discs, search: Callable[[Discs], SearchResult]) -> Labels:
    """A network never learns the value of a forced block, so the search starts beyond it."""
    beyond = discs.copy()
    blocks, is_tie = np.zeros(len(discs), np.int64), np.zeros(len(discs), np.bool_)
    _play_blocks(beyond, blocks, is_tie)
    results = search(beyond)

    # Where every move loses, the search may prefer none.
    has_choice = (blocks == 0) & results["policy"].any(axis=1)
    policies = np.where(has_choice[:, None], results["policy"], peg_masks(discs, sensible=True))
    values = np.where(is_tie, 0, np.where(blocks % 2, -results["value"], results["value"]))
    return Labels(
        policies / policies.sum(axis=1, keepdims=True),
        values.clip(-1, 1).astype(np.float32),
        results["proved"] | is_tie,
    )
