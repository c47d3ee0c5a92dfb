"""What a network sees of a board. Built-in inputs are all 0 or 1, and mostly 0.

`discs` is the environment's observation. `lines` appends what a good player looks at.
`patterns` appends whole lines, whole pegs and counts of tempo, and leaves empty the two blocks that
those outdo. Checkpoints name their feature set, so a change to a set needs a new name.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from agents.network.features.interface import Features
from agents.network.features.layout import NAMES, feature_layout
from agents.network.features.lines import BoardFeatures

if TYPE_CHECKING:
    from agents.network.config import NetworkConfig

__all__ = ["NAMES", "feature_layout", "features_of"]


def features_of(config: NetworkConfig) -> Features:
    """Of a network that `is_compilable`."""
    return BoardFeatures(config.board, config.features)
