"""Games that are not boards of pegs, trained with no setting but their name.

Needs the `bench` extra and Debian's `grhino`, and takes half an hour. A run that is already in OUT
is not trained again. The values in `hex7.jsonl` are from Benzene's exact solver.
"""

import re
from pathlib import Path

import training
from agents.runtime.commands import run
from benchmarks.checkouts import train
from benchmarks.grhino import GRhino
from benchmarks.scores import show

OTHELLO, HEX = "python:examples.othello:Othello", "python:examples.hex:Hex"
OPENSPIEL = "hex(board_size=7)", "clobber", "breakthrough(rows=6,columns=6)"


def main(
    only: str = "",
    minutes: float = 5,
    workers: int = 0,
    share: float = 1,
    out: Path = Path("runs/own-games"),
) -> None:
    """ONLY is a pattern for the games' names. SHARE is of the usual number of games in a match."""

    def trained(name: str, rules: str) -> training.Run:
        flags = f"--set game.rules={rules} --workers {workers} --minutes {minutes}"
        finished = training.Run(train(out / name, flags), trust=True)
        last, memory = finished.metrics[-1], max(row["memory_mb"] for row in finished.metrics)
        rate = last["simulations"] / last["seconds"]
        print(f"{name}: {last['games']:,} games, {rate:,.0f} simulations a second, {memory} MB")
        return finished

    def games(usual: int) -> int:
        return 2 * max(1, round(usual * share / 2))

    if re.search(only, "Othello"):
        finished = trained("Othello", OTHELLO)
        for simulations, depth, usual in ((400, 6, 100), (1600, 8, 40)):
            agent, peer = finished.agent(f"sims={simulations}"), GRhino(depth)
            result = training.match(agent, peer, games(usual), openings=4)
            show(f"at {simulations:,} simulations against {peer.name}", result)
    if re.search(only, "Hex"):
        agent = trained("Hex", HEX).agent("sims=64")
        grade = training.grade_agent(agent, Path(__file__).with_name("hex7.jsonl"))
        print(f"  errors at 64 simulations: {grade.error_rate:.1%} of {grade.positions}")
    for name in (name for name in OPENSPIEL if re.search(only, name)):
        agent = trained(name, f"openspiel:{name}").agent("sims=100")
        result = training.match(agent, "mcts,sims=100", games(200))
        show("against mcts, both at 100 simulations", result)


if __name__ == "__main__":
    run(main)
