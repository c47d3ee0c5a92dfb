"""The table of baselines: train each learner, then rate and grade it beside the classic agents.

Needs the `examples` extra. Results are kept in OUT as they come, so the same command goes on.
"""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from agents.runtime.commands import run
from stackers_env.outputs import write_json
from training import grade_agent, rate_agent

EXAMPLES = "masked_ppo", "sb3_maskable_ppo", "torchrl_ppo", "tianshou_dqn", "alphazero"
SEARCH = "sims=64,solve=off"
SLOW = {"python:examples.alphazero:agent": 100}  # it gets fewer games
COMMANDS = {
    **dict.fromkeys(["random", "tactical", "mcts,sims=100", "mcts,sims=1000", "mcts,sims=10000"]),
    **dict.fromkeys([f"alphabeta,depth={depth}" for depth in (2, 4, 6)] + ["solver,nodes=100000"]),
    **{f"python:examples.{name}:agent": f"-m examples.{name}" for name in EXAMPLES},
    "runs/examples/selfplay_ppo.safetensors,sims=0": "-m examples.selfplay_ppo",
    f"runs/textbook,{SEARCH}": "-m training.selfplay --config textbook",
    f"runs/quick,{SEARCH}": "-m training.selfplay --config quick",
    **dict.fromkeys(["runs/quick,sims=0", "runs/quick,sims=800,solve=off"]),
    **dict.fromkeys(["pretrained-v1,sims=0", "pretrained-v1,sims=800,solve=off"]),
    **dict.fromkeys(["pretrained,sims=0", "pretrained,sims=800,solve=off"]),
}


def seconds_to_train(command: str | None) -> float:
    start = time.perf_counter()
    if command:
        subprocess.run([sys.executable, *shlex.split(command)], check=True, stdout=sys.stderr)
    return time.perf_counter() - start


def main(games: int = 400, out: Path = Path("runs/baselines.json")) -> None:
    """All the training comes first, as only that needs a machine with nothing else to do."""
    out.parent.mkdir(parents=True, exist_ok=True)
    table = json.loads(out.read_text()) if out.exists() else {}
    for spec, command in COMMANDS.items():
        if spec not in table:
            table[spec] = {"seconds": round(seconds_to_train(command))}
            write_json(out, table)
    for spec, row in table.items():
        if "rating" not in row:
            rating, grade = rate_agent(spec, SLOW.get(spec, games)), grade_agent(spec)
            row["rating"] = f"{rating.elo:.0f} ({rating.elo_low:.0f} to {rating.elo_high:.0f})"
            row["errors"] = f"{grade.error_rate:.1%}"
            write_json(out, table)
        print(f"{spec:<48}{row['rating']:<22}{row['errors']:>6}{row['seconds']:>6} s", flush=True)


if __name__ == "__main__":
    run(main)
