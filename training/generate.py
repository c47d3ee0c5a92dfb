"""`stackers dataset`: whole games between agents, for offline RL."""

from typing import Annotated

from typer import Argument, Option

from agents.runtime.commands import GameOption, TrustOption, run
from training import generate_dataset


def main(
    out: Annotated[str, Option(help="FILE.npz, or minari:ID as in minari:stackers/games-v0.")],
    a: Annotated[str, Argument(help="An agent, such as pretrained,sims=64,temperature=1.")],
    b: Annotated[str | None, Argument(help="Its opponent; by default itself.")] = None,
    games: Annotated[int, Option(help="How many to play.")] = 1000,
    openings: Annotated[
        str, Option(help="How many random moves start a game, or a file of move lists.")
    ] = "6",
    seed: Annotated[int, Option(min=0, help="Chooses the openings, and random moves.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
    game: GameOption = None,
    trust: TrustOption = False,
) -> None:
    """Write whole games, with a network's policies and values.

    Ctrl-C keeps the games so far under another name, such as FILE.unfinished.npz.
    """
    result = generate_dataset(
        a,
        b,
        out=out,
        games=games,
        seed=seed,
        openings=int(openings) if openings.removeprefix("-").isdecimal() else openings,
        workers=workers,
        progress=True,
        game=game,
        trust=trust,
    )
    games_text = f"{result.games:,} games ({result.distinct_games:,} distinct)"
    print(f"Wrote {result.positions:,} positions of {games_text} to {result.path}")


if __name__ == "__main__":
    run(main)
