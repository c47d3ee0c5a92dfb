"""An analysis with the plain search, for any game. It proves only moves that end the game."""

from agents.players.plain import MOST_SIMULATIONS, PlainAgent
from agents.search.plain import Node
from agents.ui.analysis.opinions import Analysis, PegOpinion, ranked
from stackers_env.board import Board

_LEAST_VISITS = 8  # of a move in the best line


def from_one_search(agent: PlainAgent, board: Board, effort: int) -> Analysis:
    """Every peg gets a short search of its own, and the position a long one."""
    simulations, pegs = min(agent.simulations * effort, MOST_SIMULATIONS), board.legal_moves
    [result], [root] = agent.search([board], simulations=simulations, skip_forced=False)
    after = {peg: Node(agent.checkpoint.design.game.make_rules(), board.play(peg)) for peg in pegs}
    short = (root.visits - 1) // (4 * len(pegs))
    rough = [p for p in pegs if after[p].actions and root.visit_count[p] <= short]
    glances = agent.search([after[p].state for p in rough], simulations=short, skip_forced=False)[1]
    after |= root.children | dict(zip(rough, glances, strict=True))

    priors = root.prior**agent.settings.prior_temperature
    opinions = ranked(
        PegOpinion(
            *(peg, float(priors[peg] / priors.sum()), after[peg].visits),
            *(0.0 - after[peg].value, not after[peg].actions),
            rough=peg in rough,
        )
        for peg in pegs
    )
    if not (wins := opinions[0].proved and opinions[0].value == 1):
        opinions.sort(key=lambda opinion: opinion.peg != result["peg"])
    line, node = [opinions[0].peg], after[opinions[0].peg]
    while node.children and node.visit_count.max() >= _LEAST_VISITS:
        line.append(int(node.visit_count.argmax()))
        node = node.children[line[-1]]
    return Analysis(opinions[0].value, wins or all(o.proved for o in opinions), opinions, line)
