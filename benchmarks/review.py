"""How often the review names the move that lost, in games where the exact solver can tell.

The games are those of `evaluate`. The solver works alone here, with more nodes than the review's.
"""

import time
from collections import Counter
from itertools import count
from statistics import mean

import training
from agents import load
from agents.classic.solver import Solver
from agents.runtime.commands import run
from agents.ui.analysis import Analyst, Mistake, review
from stackers_env.games.gravity.board import Board
from stackers_env.records import GameRecord

# Most games between stronger agents are lost too early for the solver, and take long to give up on.
TACTICAL, STRONGER = ("tactical", "tactical"), ("pretrained-v2,sims=16", "alphabeta,depth=3")
MATCHES = [TACTICAL, STRONGER, TACTICAL, TACTICAL]
# With fewer discs than this, the solver gets a tenth of its nodes: it would seldom use more well.
DEEP_FROM = 20


def game(number: int) -> GameRecord:
    """The matches take turns, and so do their sides at starting."""
    players = MATCHES[number // 2 % len(MATCHES)]
    return training.match(*players, games=2, seed=number // 2, workers=1).records[number % 2]


def losing_ply(solver: Solver, nodes: int, record: GameRecord) -> int | None:
    """The loser's last move from a position that was not lost, if that can be established."""
    moves = record.board.moves
    plies = () if record.board.winner is None else range(len(moves) - 2, record.opening - 1, -2)
    for ply in plies:
        solver.nodes = nodes if ply >= DEEP_FROM else nodes // 10
        value = solver.value(Board.from_moves(moves[:ply]))
        if value != -1:
            return None if value is None else ply
    return None


def marks(mistakes: list[Mistake], truth: int, opening: int) -> dict[str, int]:
    """After the losing move, the loser's every position is a proved loss."""
    named = [mistake for mistake in mistakes if mistake.lost_the_game and mistake.ply == truth]
    return {
        "established": 1,
        "named": len(named),
        "named with a proof": sum(all(mistake.proved) for mistake in named),
        "entries from a proved loss": sum(
            m.ply > truth and m.ply % 2 == truth % 2 for m in mistakes
        ),
        "entries in the opening": sum(mistake.ply < opening for mistake in mistakes),
    }


def main(
    games: int = 50, agent: str = "pretrained-v2,sims=4000", nodes: int = 20_000_000, start: int = 0
) -> None:
    """Review GAMES games whose losing move is established, from game START. AGENT is the page's."""
    solver, network = Solver(nodes, table_bits=22), load(agent)
    counts, seconds = Counter[str](), list[float]()
    for number in count(start):
        record = game(number)
        if (truth := losing_ply(solver, nodes, record)) is None:
            counts["ties, and games beyond the solver"] += 1
            print(f"Game {number}: not established", flush=True)
            continue
        began = time.process_time()
        mistakes = review(Analyst(network), record.board, record.opening)
        seconds.append(time.process_time() - began)
        found = marks(mistakes, truth, record.opening)
        counts.update(found)
        print(f"Game {number}, lost by move {truth + 1}, {seconds[-1]:.1f} s: {found}", flush=True)
        if len(seconds) == games:
            break
    for name, total in counts.items():
        print(f"{name:<36}{total:>4}")
    print(f"A review's processor time: mean {mean(seconds):.1f} s, longest {max(seconds):.1f} s")


if __name__ == "__main__":
    run(main)
