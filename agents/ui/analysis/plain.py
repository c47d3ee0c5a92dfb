"""An analysis with the plain search, for any game. It proves only moves that end the game."""

from agents._support.rules import BoardRules
from agents.players.plain import MOST_SIMULATIONS, PlainAgent
from agents.ui.analysis.opinions import Analysis, PegOpinion, ranked
from stackers_env.board import Board

_SHARES = 8  # of the agent's budget, of which each peg gets one
_LEAST_VISITS = 8  # of a move in the best line


def compare_pegs(agent: PlainAgent, board: Board, effort: int) -> Analysis:
    """Every peg gets a search of its own, and all of them one batch."""
    rules, after = BoardRules(board.game), {peg: board.play(peg) for peg in board.legal_moves}
    [prior] = agent.search([board], simulations=0, prior_temperature=1.0)[0]["policy"].tolist()
    going_on = [peg for peg in after if not after[peg].is_over]
    simulations = min(agent.simulations * effort // _SHARES, MOST_SIMULATIONS // len(after))
    boards = [after[peg] for peg in going_on]
    replies, forest = agent.search(boards, simulations=simulations, skip_forced=False)
    found = dict(zip(going_on, replies[["simulations", "value"]].tolist(), strict=True))

    def opinion(peg: int) -> PegOpinion:
        visits, value = found.get(peg) or (0, rules.result(after[peg]))
        return PegOpinion(peg, prior[peg], visits, 0.0 - value, peg not in found)

    best, *_ = opinions = ranked(map(opinion, after))
    line = [best.peg]
    if not best.proved:
        node = going_on.index(best.peg)
        while (visits := forest.nodes.visit_count[node]).max() >= _LEAST_VISITS:
            line.append(int(visits.argmax()))
            node = forest.children[node, line[-1]]
    return Analysis(best.value, not found or (best.proved and best.value == 1), opinions, line)
