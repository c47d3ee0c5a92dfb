"""What a network sees of a board. Built-in inputs are all 0 or 1, and mostly 0.

`discs` is the environment's observation. `lines` appends what a good player looks at.
`patterns` appends whole lines, whole pegs and counts of tempo, and leaves empty the two blocks that
those outdo. Checkpoints name their feature set, so a change to a set needs a new name.
"""

from agents.network.features.layout import NAMES, feature_layout, feature_tables
from agents.network.features.lines import encode, list_active

__all__ = ["NAMES", "encode", "feature_layout", "feature_tables", "list_active"]
