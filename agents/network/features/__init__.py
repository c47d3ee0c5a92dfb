"""What a network sees of a board. Built-in inputs are all 0 or 1, and mostly 0.

`discs` is the environment's observation. `lines` appends what a good player looks at.
`patterns` appends whole lines, whole pegs and counts of tempo, and leaves empty the two blocks that
those outdo. `windows` suits any game that is seen as planes. Checkpoints name their feature set, so
a change to a set needs a new name.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from agents.network.features.cells import suits
from agents.network.features.interface import Features
from agents.network.features.layout import NAMES, feature_layout
from agents.network.features.lines import BoardFeatures
from agents.network.features.windows import WindowFeatures
from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame

if TYPE_CHECKING:
    from agents.network.config import NetworkConfig

__all__ = ["BUILT_IN", "NAMES", "WINDOWS", "feature_layout", "features_of", "has_windows"]


WINDOWS = "windows"
BUILT_IN = (*NAMES, WINDOWS)


def features_of(config: NetworkConfig) -> Features:
    """Of a network that `is_compilable`, or that `has_board_features`."""
    game = config.game.load()
    return _features(game, id(game), config.features, config.share_weights)


@lru_cache(maxsize=8)
def _features(game: Any, _identity: int, name: str, share_weights: bool) -> Features:
    """Rules that play alike are equal, though only one of them may be compiled."""
    if name != WINDOWS:
        return BoardFeatures(game, name)
    if not (grid := game.grid()) or not suits(grid):
        raise InputError(
            f'network.features = "windows" needs planes of 0 and 1, as [planes, rows, columns], '
            f'and {game} does not show those: use "discs"'
        )
    return WindowFeatures(game, grid, share_weights)


@lru_cache(maxsize=8)
def has_windows(game: AnyGame) -> bool:
    return suits(game.grid())
