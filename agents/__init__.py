"""Whatever picks a move.

agent = agents.load("pretrained,sims=800")
peg = agent(board)
pegs = agent.act(observations, masks)
"""

from agents.players.base import Agent, ForfeitError, Labels
from agents.players.spec import load
from agents.players.tuning import export_onnx, new_module, save
from stackers_env.games.lookup import check_game
from stackers_env.games.own.state import Rules
from stackers_env.io.imports import with_users_folders

__all__ = [
    "Agent",
    "ForfeitError",
    "Labels",
    "Rules",
    "check_game",
    "export_onnx",
    "load",
    "new_module",
    "save",
]

# Our package would otherwise hide a user's own folder of the same name.
__path__ = with_users_folders(__path__, __name__)
