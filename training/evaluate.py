"""`python -m training.evaluate`, also `stackers evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from agents.commands import run
from agents.cores import usable_cores
from agents.network.checkpoint import checkpoints_in
from agents.series import Series
from agents.spec import factory, parse
from stackers_env.board import Board
from stackers_env.files import check_writable, write_json
from stackers_env.records import write_records
from training.judging.entrants import Entrant
from training.judging.openings import choose_openings
from training.judging.tables import print_match, print_tournament, progress_bar
from training.judging.tournament import Championship, Sprt, Tournament

_MOST_GAMES = 1_000_000


def _expand(text: str) -> list[str]:
    """A run folder's spec as one spec for each of its checkpoints."""
    spec = parse(text)
    folder = Path(spec.name).expanduser()
    if spec.kind != "network" or spec.name == "pretrained" or not folder.is_dir():
        return [text]
    return [f"{path}{text.strip().removeprefix(spec.name)}" for path in checkpoints_in(folder)]


def main(
    specs: Annotated[list[str], Argument(help="Two agents for a match; more for a round robin.")],
    games: Annotated[
        int | None,
        Option(
            min=2, max=_MOST_GAMES, help="For each pairing: 200, or at most 20,000 with --sprt."
        ),
    ] = None,
    openings: Annotated[Path | None, Option(help="Move lists, one a line.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same games.")] = 0,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    records: Annotated[Path | None, Option(help="Save the games here.")] = None,
    expand: Annotated[
        bool, Option("--expand", help="Enter every checkpoint of each run folder.")
    ] = False,
    sprt: Annotated[bool, Option("--sprt", help="Stop once --elo0 or --elo1 is shown.")] = False,
    elo0: Annotated[float, Option(min=-1000, max=1000, help="The SPRT's 'no gain'.")] = 0,
    elo1: Annotated[float, Option(min=-1000, max=1000, help="The SPRT's 'gain'.")] = 20,
    best_of: Annotated[int | None, Option(min=1, max=9999, help="Play a series.")] = None,
    first_to: Annotated[int | None, Option(min=1, max=9999, help="Play to so many wins.")] = None,
    max_ties: Annotated[int, Option(min=0, max=9999, help="Ties that a series replays.")] = 20,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
) -> None:
    """Play agents against each other, each opening from both seats."""
    if expand:
        specs = [each for spec in specs for each in _expand(spec)]
    if len(specs) < 2:
        raise ValueError("give at least two agents, or a run folder with --expand")
    if games and games % 2:
        raise ValueError(f"--games must be even, not {games}: each opening is played twice")
    forms = sum(map(bool, (sprt, best_of, first_to)))
    if forms > 1 or (forms and len(specs) > 2):
        raise ValueError("--sprt, --best-of and --first-to each need two agents, and do not mix")
    rule: Sprt | Championship | None = None
    if sprt:
        if not elo0 < elo1:
            raise ValueError("--elo0 must be below --elo1")
        rule, games = Sprt(elo0, elo1), games or 20_000
    elif best_of or first_to:
        if games:
            raise ValueError("a series ends when it is won, so it takes no --games")
        rule = Championship(
            Series(first_to) if first_to else Series.best_of(best_of or 1), max_ties
        )
        games = rule.most_games
    starts = choose_openings(((games or 200) + 1) // 2, seed, openings)
    tournament = Tournament([Entrant(spec, factory(spec)) for spec in specs], rule)
    for path in filter(None, (json, records)):
        check_writable(path, spare=openings)

    status = _play(tournament, starts, seed, workers or usable_cores())
    summary = tournament.summary()
    if len(specs) == 2:
        print_match(summary["matches"][0])
    else:
        matches = dict(zip(tournament.matches, summary["matches"], strict=True))
        print_tournament(summary["ratings"], matches)
    if rule:
        print(summary["verdict"])
    if json:
        write_json(json, {"format_version": 1, "seed": seed, "interrupted": bool(status)} | summary)
    if records:
        write_records(
            records, (r for match in tournament.matches.values() for r in match.records())
        )
    raise Exit(status)


def _play(tournament: Tournament, openings: list[Board], seed: int, threads: int) -> int:
    """Returns the exit status."""
    try:
        with progress_bar() as bar:
            task = bar.add_task("games", total=2 * len(openings) * len(tournament.matches))
            tournament.play(openings, seed, threads, on_game=lambda: bar.advance(task))
    except (KeyboardInterrupt, SystemExit) as signal:
        print("Interrupted. The result so far:")
        return int(getattr(signal, "code", None) or 130)
    return 0


if __name__ == "__main__":
    run(main)
