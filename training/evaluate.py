"""`python -m training.evaluate`, also `stackers evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.network.checkpoint import checkpoints_in
from agents.players.series import Series
from agents.players.spec import PRETRAINED, parse
from agents.runtime.commands import GameOption, TrustOption, run
from stackers_env.errors import InputError
from training import Championship, Sprt, round_robin
from training.evaluation.display import print_matches, show_and_save
from training.evaluation.tournament import MOST_GAMES


def _expand(text: str) -> list[str]:
    """A run folder's spec as one spec for each of its checkpoints."""
    spec = parse(text)
    folder = Path(spec.name).expanduser()
    if spec.kind != "network" or spec.name in PRETRAINED or not folder.is_dir():
        return [text]
    return [f"{path}{text.strip().removeprefix(spec.name)}" for path in checkpoints_in(folder)]


def main(
    specs: Annotated[list[str], Argument(help="Two agents for a match; more for a round robin.")],
    games: Annotated[
        int | None,
        Option(min=2, max=MOST_GAMES, help="For each pairing: 200, or at most 20,000 with --sprt."),
    ] = None,
    openings: Annotated[
        str | None,
        Option(help="A file of move lists, or how many random moves: 0 is the empty board."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same games.")] = 0,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    records: Annotated[
        Path | None, Option(help="Save the games here. A stopped match can go on.")
    ] = None,
    expand: Annotated[
        bool, Option("--expand", help="Enter every checkpoint of each run folder.")
    ] = False,
    sprt: Annotated[bool, Option("--sprt", help="Stop once --elo0 or --elo1 is shown.")] = False,
    elo0: Annotated[float, Option(min=-1000, max=1000, help="The SPRT's H0, in logistic Elo.")] = 0,
    elo1: Annotated[
        float, Option(min=-1000, max=1000, help="The SPRT's H1, in logistic Elo.")
    ] = 20,
    best_of: Annotated[int | None, Option(min=1, max=9999, help="Play a series.")] = None,
    first_to: Annotated[int | None, Option(min=1, max=9999, help="Play to so many wins.")] = None,
    max_ties: Annotated[int, Option(min=0, max=9999, help="Ties that a series replays.")] = 20,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
    game: GameOption = None,
    trust: TrustOption = False,
) -> None:
    """Play agents against each other, each opening from both seats."""
    if expand:
        specs = [each for spec in specs for each in _expand(spec)]
    if len(specs) < 2:
        raise InputError("give at least two agents, or a run folder with --expand")
    if sum(map(bool, (sprt, best_of, first_to))) > 1:
        raise InputError("--sprt, --best-of and --first-to do not mix")
    wins = Series.best_of(best_of).wins_needed if best_of else first_to
    until = Sprt(elo0, elo1) if sprt else Championship(wins, max_ties) if wins else None
    source = int(openings) if openings and openings.removeprefix("-").isdecimal() else openings

    work = partial(
        round_robin,
        specs,
        games,
        seed,
        openings=source,
        until=until,
        records=records,
        workers=workers,
        progress=True,
        game=game,
        trust=trust,
    )
    show_and_save(work, print_matches, json, [source, records])


if __name__ == "__main__":
    run(main)
