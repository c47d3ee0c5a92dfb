"""AlphaZero's MCTS, for many games at once. It knows an evaluator, not a network."""

from agents.search.compiled.mcts import MCTS
from agents.search.plain import PlainMCTS
from agents.search.settings import SearchSettings
from stackers_env.games.gravity.game import discs_of

__all__ = ["MCTS", "PlainMCTS", "SearchSettings", "discs_of"]
