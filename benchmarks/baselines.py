"""The table of baselines: train each learner, then rate and grade it beside the classic agents.

Needs the `examples` extra. Results are kept in OUT as they come, so the same command goes on.
"""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agents.runtime.commands import run
from stackers_env import Board
from stackers_env.io.imports import import_callable
from stackers_env.io.outputs import as_json, write_atomically
from training import grade_agent, rate_agent

CLASSIC = (
    *("random", "tactical", "mcts,sims=100", "mcts,sims=1000", "mcts,sims=10000"),
    *("alphabeta,depth=2", "alphabeta,depth=4", "alphabeta,depth=6", "solver,nodes=100000"),
)
UNTRAINED = "runs/quick/checkpoints/00000000.safetensors"
QUICK = "-m training.selfplay --config quick"
LEARNERS = {  # and the commands that train them
    **{
        f"python:examples.{name}:agent": f"-m examples.{name}"
        for name in ("masked_ppo", "sb3_maskable_ppo", "torchrl_ppo", "tianshou_dqn", "alphazero")
    },
    "runs/examples/selfplay_ppo.safetensors,sims=0": "-m examples.selfplay_ppo",
    "runs/textbook,sims=16": "-m training.selfplay --config textbook --set monitor.games=0",
    **{f"{UNTRAINED},sims={simulations}": QUICK for simulations in (0, 16)},
    **{f"runs/quick,sims={simulations}": QUICK for simulations in (0, 16, 800)},
    **{f"pretrained-v{n},sims={simulations}": "" for n in "1234" for simulations in (0, 800)},
}


class Sensible:
    """A board whose legal moves are only those that `tactical` would consider."""

    def __init__(self, board: Board) -> None:
        self._board, self.legal_moves = board, board.sensible_moves()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._board, name)


def players(spec: str) -> dict[str, str | Callable[[Board], int]]:
    if spec in CLASSIC:
        return {"as it is": spec}
    if not spec.startswith("python:"):
        return {"bare": f"{spec},knowledge=off", "with tactics": f"{spec},knowledge=on,solve=off"}
    agent = import_callable(spec)
    agent = partial(agent, simulations=16) if "alphazero" in spec else agent
    return {"bare": agent, "with tactics": lambda board: agent(Sensible(board))}


def measured(player: str | Callable[[Board], int], games: int) -> str:
    rating, grade = rate_agent(player, games), grade_agent(player)
    return (
        f"{rating.elo:.0f} ({rating.elo_low:.0f} to {rating.elo_high:.0f}), {grade.error_rate:.1%}"
    )


def main(games: int = 400, only: str = "", out: Path = Path("runs/baselines.json")) -> None:
    """Each figure is a rating, its interval and an error rate. ONLY is a pattern for the specs."""
    out.parent.mkdir(parents=True, exist_ok=True)
    table = json.loads(out.read_text()) if out.exists() else {}
    for spec in filter(re.compile(only).search, [*CLASSIC, *LEARNERS]):
        if spec not in table:
            if command := LEARNERS.get(spec):
                arguments = [sys.executable, *shlex.split(command)]
                subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
            table[spec] = {way: measured(player, games) for way, player in players(spec).items()}
            write_atomically(out, as_json(table))
        print(
            spec, *(f"{way}: {text}" for way, text in table[spec].items()), sep="\n  ", flush=True
        )


if __name__ == "__main__":
    run(main)
