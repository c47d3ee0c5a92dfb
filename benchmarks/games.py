"""Other boards: self-play beside Stackers and beside mctx, on one core. Needs the `bench` extra."""

from pathlib import Path

import training
from agents.network.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.runtime.commands import run
from benchmarks.search import our_job, peers_job
from benchmarks.timing import Job, compare, use_one_core

BOARDS = {"7x1x6": (7, 1, 6), "5x5x5": (5, 5, 5), "Stackers": (4, 4, 4)}
SIMULATIONS = 32


def trained(name: str, iterations: int, out: Path) -> Checkpoint:
    """Connect Four's default network, on this board. Untrained, it would search unlike any run."""
    keys = {f"network.{key}": value for key, value in training.load_config("connect4").network}
    keys |= dict(zip(("game.columns", "game.rows", "game.levels"), BOARDS[name], strict=True))
    keys |= {"iterations": iterations, "workers": 1, "monitor.games": 0}
    finished = training.train("quick", out / f"{name}-{iterations}", overrides=keys)
    return load_checkpoint(find_checkpoint(finished.path))


def job_for(checkpoint: Checkpoint) -> Job:
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
    return our_job(SIMULATIONS, evaluator, True, checkpoint.config.game)


def main(iterations: int = 20, rounds: int = 20, out: Path = Path("runs/games")) -> None:
    """ITERATIONS train each board's network."""
    use_one_core()
    import pgx

    checkpoints = {name: trained(name, iterations, out) for name in BOARDS}
    jobs = {name: job_for(checkpoint) for name, checkpoint in checkpoints.items()}
    network = checkpoints["7x1x6"].config
    title = f"Self-play simulations a second, at {SIMULATIONS} a move"
    sizes = f"{network.features}, width {network.width}, depth {network.depth}"
    compare(f"{title} ({sizes})", jobs, rounds)
    # The peer has the same width and depth. Its inputs are only the discs, so it has fewer weights.
    peer = peers_job(SIMULATIONS, network, pgx.make("connect_four"))
    compare(title, {"7x1x6": jobs["7x1x6"], "mctx on Pgx's Connect Four": peer}, rounds)


if __name__ == "__main__":
    run(main)
