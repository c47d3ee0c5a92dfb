"""Train an adversary: it plays one frozen agent from the empty board, until it beats that agent."""

import training

VICTIM = "pretrained-v1,sims=16,solve=off"


def wins(run: training.Run, victim: str) -> int:
    """Of two games, one from each seat."""
    return training.match(run.agent("sims=16,solve=off"), victim, 2, openings=0).wins


def main(victim: str = VICTIM, minutes: float = 5) -> None:
    def stop_once_it_wins(run: training.Run) -> None:
        if wins(run, victim) == 2:
            run.stop()

    settings = {
        "selfplay.opponents": [victim],
        "selfplay.random_opening_moves": 0,
        "monitor.games": 0,
        "minutes": minutes,
    }
    run = training.train(
        "quick", "runs/examples/adversary", overrides=settings, callbacks=[stop_once_it_wins]
    )
    print(f"It wins from {wins(run, victim)} of 2 seats after {run.metrics[-1]['seconds']:.0f} s")


if __name__ == "__main__":
    main()
