"""The searches that need no network: alpha-beta, UCT, threat chains and the exact solver."""

from agents.classic.solver import Solver

__all__ = ["Solver"]
