"""An analysis for a user's rules, which have no solver: one search after each action."""

import numpy as np

from agents.players.network import NetworkAgent
from agents.ui.analysis.opinions import Analysis, PegOpinion, ranked
from stackers_env.games.interface import State

_LONGEST_LINE = 8
_LINES_SHARE = 1 / 16  # of the budget, for each move of the best line


def analyse(agent: NetworkAgent, state: State, priors: dict[int, float], effort: int) -> Analysis:
    """The actions share the agent's budget evenly."""
    afters = [state.after(action) for action in state.legal_moves]
    going_on = [after for after in afters if not after.is_over]
    results = iter(agent.search(going_on, effort / len(afters)))
    opinions = []
    for action, after in zip(map(int, state.legal_moves), afters, strict=True):
        visits, value, proved = 0, float(after.value_for(state.to_move)), True
        if not after.is_over:
            visits, value, proved = next(results)[["simulations", "value", "proved"]].item()
            value = float(np.clip(value if after.to_move == state.to_move else 0.0 - value, -1, 1))
        opinions.append(PegOpinion(action, priors[action], visits, value, proved))
    best, *_ = opinions = ranked(opinions)

    line = [best.peg]
    while not (state := state.after(line[-1])).is_over and len(line) < _LONGEST_LINE:
        line.append(int(agent.search([state], effort * _LINES_SHARE)["peg"][0]))
    proved = all(opinion.proved for opinion in opinions) or (best.proved and best.value == 1)
    return Analysis(best.value, proved, opinions, line, effort)
