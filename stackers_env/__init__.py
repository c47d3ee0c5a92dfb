"""Connect 4 Stackers: four in a row on a 4 x 4 x 4 arena with gravity.

Importing this package registers its PettingZoo and Gymnasium environments.
"""

import gymnasium
import pettingzoo

from stackers_env import stackers_v0, symmetry
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import LINES, SYMMETRIES, Game
from stackers_env.games.own.state import compiled
from stackers_env.observations import observe
from stackers_env.records import GameRecord, read_records, write_records

__all__ = [
    "LINES",
    "SYMMETRIES",
    "Board",
    "Game",
    "GameRecord",
    "InputError",
    "compiled",
    "observe",
    "read_records",
    "stackers_v0",
    "symmetry",
    "write_records",
]

gymnasium.register(
    "Stackers-v0",
    entry_point="stackers_env.single:StackersEnv",
    vector_entry_point="stackers_env.vector:StackersVectorEnv",
)
if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "stackers/stackers-v0", stackers_v0.env)
    pettingzoo.register("parallel", "stackers/stackers-v0", stackers_v0.parallel_env)
