"""Whatever picks a move.

agent = agents.load("pretrained,sims=800")
peg = agent(board)
"""

from agents.base import Agent
from agents.spec import load

__all__ = ["Agent", "load"]
