"""Whatever picks a move.

agent = agents.load("pretrained,sims=800")
peg = agent(board)
pegs = agent.act(observations, masks)
"""

from agents._support import released
from agents._support.rules import Rules
from agents.players.base import Agent, ForfeitError, Labels
from agents.players.spec import load
from agents.players.tuning import export_onnx, new_module, save

__all__ = ["Agent", "ForfeitError", "Labels", "Rules", "export_onnx", "load", "new_module", "save"]

__getattr__ = released.submodules_of(__name__)
released.install()
