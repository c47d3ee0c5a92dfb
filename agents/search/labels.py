"""Turns searches into labels that are right on every position, however obvious it is."""

from collections.abc import Callable

import numpy as np

from agents.search.result import SearchResult
from stackers_env.games.interface import AnyGame, Positions


def label(
    game: AnyGame,
    positions: Positions,
    search: Callable[[Positions], SearchResult],
    knowledge: bool = True,
) -> SearchResult:
    """A network never learns the value of a forced block, so the search starts beyond it."""
    look_ahead = type(game) if knowledge else AnyGame  # which sees no blocks
    beyond, blocks, is_tie = look_ahead.beyond_blocks(game, positions)
    results = search(beyond)
    # Where every move loses, the search may prefer none.
    has_choice = (blocks == 0) & results["policy"].any(axis=1)
    policies = np.where(
        has_choice[:, None], results["policy"], game.masks(positions, sensible=knowledge)
    )
    results["policy"] = policies / policies.sum(axis=1, keepdims=True)
    values = np.where(blocks % 2, -results["value"], results["value"])
    results["value"] = np.where(is_tie, 0, values).clip(-1, 1)
    results["proved"] |= is_tie
    return results
