"""An analysis for rules in Python, which have no solver: one search after each action."""

import numpy as np

from agents.players.network import NetworkAgent
from agents.ui.analysis.opinions import Analysis, PegOpinion, ranked
from stackers_env.games.lookup import value_for
from stackers_env.games.python import Turn

_LONGEST_LINE = 8
_LINES_SHARE = 1 / 16  # of the budget, for each move of the best line


def analyse(agent: NetworkAgent, turn: Turn, priors: dict[int, float], effort: int) -> Analysis:
    """The actions share the agent's budget evenly."""
    afters = [turn.after(action) for action in turn.legal_moves]
    going_on = [after for after in afters if not after.is_over]
    results = iter(agent.search(going_on, effort / len(afters)))
    opinions = []
    for action, after in zip(map(int, turn.legal_moves), afters, strict=True):
        visits, value, proved = 0, float(value_for(turn.to_move, after)), True
        if not after.is_over:
            visits, value, proved = next(results)[["simulations", "value", "proved"]].item()
            value = float(np.clip(value if after.to_move == turn.to_move else 0.0 - value, -1, 1))
        opinions.append(PegOpinion(action, priors[action], visits, value, proved))
    best, *_ = opinions = ranked(opinions)

    line = [best.peg]
    while not (turn := turn.after(line[-1])).is_over and len(line) < _LONGEST_LINE:
        line.append(int(agent.search([turn], effort * _LINES_SHARE)["peg"][0]))
    proved = all(opinion.proved for opinion in opinions) or (best.proved and best.value == 1)
    return Analysis(best.value, proved, opinions, line)
