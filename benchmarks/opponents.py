"""An agent's moves a second as a vector environment's opponent, beside its search alone."""

import time

import gymnasium
import numpy as np

import agents
from agents.runtime.commands import run
from benchmarks.timing import use_one_core
from stackers_env import observe

SPECS = (
    "tactical",
    "alphabeta,depth=2",
    "mcts,sims=100",
    "pretrained-v1,sims=0",
    "pretrained-v1,sims=32",
)


def speeds(spec: str, games: int, steps: int) -> dict[str, float]:
    """Three copies of the agent answer the same positions, so none has seen them before."""
    inside, by_boards, by_observations = (agents.load(spec) for _ in range(3))
    envs = gymnasium.make_vec("stackers_env:Stackers-v0", games, opponent=inside, seat=0)
    player, seconds = agents.load("tactical", seed=0), dict.fromkeys(("step", "act", "search"), 0.0)
    seen, info = envs.reset(seed=0)
    for _ in range(steps):
        pegs = player.act(seen, info["action_mask"])
        moves = zip(envs.boards, pegs.tolist(), strict=True)
        boards = [board.play(peg) for board, peg in moves if not board.is_over]
        boards = [board for board in boards if not board.is_over]
        observations = np.array([observe(board) for board in boards])
        start = time.perf_counter()
        seen, _, _, _, info = envs.step(pegs)
        stepped = time.perf_counter()
        by_observations.act(observations)
        acted = time.perf_counter()
        by_boards.choose_pegs(boards)
        seconds["search"] += time.perf_counter() - acted
        seconds["act"] += acted - stepped
        seconds["step"] += stepped - start
    return {name: seconds["search"] / seconds[name] for name in ("step", "act")}


def main(games: int = 1024, steps: int = 40) -> None:
    use_one_core()
    print("Speed beside choose_pegs on the same positions")
    for spec in SPECS:
        speeds(spec, 8, 2)  # compiling is not timed
        ratios = speeds(spec, games, steps)
        print(f"  {spec:<22}as opponent {ratios['step']:.2f}x   act {ratios['act']:.2f}x")


if __name__ == "__main__":
    run(main)
