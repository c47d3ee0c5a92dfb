"""Strength at equal time: against a shipped network, and on two threads against one."""

from agents.runtime.commands import run
from benchmarks.scores import show
from training import match


def main(
    network: str = "runs/strong",
    opponent: str = "pretrained-v3",
    ms: int = 50,
    games: int = 400,
    thread_games: int = 0,
    seed: int = 0,
) -> None:
    """NETWORK plays OPPONENT on one core a game, and then itself in THREAD_GAMES games."""
    if games:
        result = match(f"{network},ms={ms}", f"{opponent},ms={ms}", games, seed=seed)
        show(f"{network} against {opponent}", result)
    if thread_games:
        two, one = (f"{network},ms={2 * ms},threads={threads}" for threads in (2, 1))
        show("Two threads against one", match(two, one, thread_games, seed=seed, workers=1))


if __name__ == "__main__":
    run(main)
