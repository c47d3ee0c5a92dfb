"""What a network thinks of a position, peg by peg, and of a game, move by move."""

from agents.ui.analysis.analyst import Analyst
from agents.ui.analysis.opinions import Analysis, Length, PegOpinion
from agents.ui.analysis.review import Mistake, review

__all__ = ["Analysis", "Analyst", "Length", "Mistake", "PegOpinion", "review"]
