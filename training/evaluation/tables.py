"""Match results and grades, for people to read."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import combinations
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from training.evaluation.statistics import interval_text

Summary = dict[str, Any]


@contextmanager
def progress_bar(total: int, unit: str, wanted: bool) -> Iterator[Callable[[], None]]:
    """Yields what to call after each unit of work. Only a terminal or a notebook shows it."""
    if not wanted:
        yield lambda: None
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    is_seen = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=True, disable=not is_seen) as bar:
        yield partial(bar.advance, bar.add_task(unit, total=total))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, title in enumerate(header):
        table.add_column(Text(title), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def print_match(match: Summary) -> None:
    print(f"{match['a']}  against  {match['b']}")
    parts = {"all games": match, "moving first": match["as_first"], "second": match["as_second"]}
    print_table(
        ["", "wins", "ties", "losses"],
        ([name, part["wins"], part["ties"], part["losses"]] for name, part in parts.items()),
    )
    if "elo" in match:
        interval = interval_text(match["elo_low"], match["elo_high"], "{:+z.0f}")
        print(f"Score {match['score']:.1%}, Elo {match['elo']:+z.0f} (95% interval {interval})")
    games = match["wins"] + match["ties"] + match["losses"]
    times = " and ".join(f"{ms:,.2f} ms" for ms in match["ms_per_move"])
    print(f"{match['distinct_games']} distinct games of {games}. Time a move: {times}.")
    print_forfeits(match)


def print_forfeits(match: Summary) -> None:
    for reason, count in match["forfeits"].items():
        print(f"{count} forfeited: {reason}")


def print_tournament(ratings: Sequence[Summary], results: Sequence[Summary]) -> None:
    """Best first. Each cell is the score of the row's agent against the column's."""
    matches = dict(zip(combinations(range(len(ratings)), 2), results, strict=True))
    scores = {pairing: match["score"] for pairing, match in matches.items() if "score" in match}
    scores |= {(b, a): 1 - score for (a, b), score in scores.items()}
    order = sorted(range(len(ratings)), key=lambda index: -ratings[index]["elo"])
    print_table(
        ["", "Elo", "95% interval", *(str(rank + 1) for rank in range(len(order)))],
        (
            [
                f"{rank}. {ratings[row]['agent']}",
                f"{ratings[row]['elo']:+z.0f}",
                interval_text(ratings[row]["elo_low"], ratings[row]["elo_high"], "{:+z.0f}"),
                *(f"{scores[row, other]:.0%}" if (row, other) in scores else "" for other in order),
            ]
            for rank, row in enumerate(order, 1)
        ),
    )
    for match in matches.values():
        print_forfeits(match)


def print_rating(rating: Summary) -> None:
    print(f"{rating['agent']}  against the ladder")
    keys = "rung", "elo", "wins", "ties", "losses"
    print_table(
        ["rung", "its Elo", "wins", "ties", "losses", ""],
        (
            [*(rung[key] for key in keys), "" if rung["is_counted"] else "too far to count"]
            for rung in rating["rungs"]
        ),
    )
    interval = f"95% interval {interval_text(rating['elo_low'], rating['elo_high'])}"
    print(f"Elo {rating['elo']:.0f} ({interval}) on scale {rating['scale']}, where random is 0")
    print_forfeits(rating)


def print_grade(grade: Summary) -> None:
    print(f"{grade['agent']}  against perfect play")
    if grade["graded"] == "values":
        print("Values were graded, not moves: the file does not say which moves are right.")
        print("An error is a search that names the wrong result: a win, a draw or a loss.")
    stages = {" to ".join(map(str, sorted({*part["discs"]}))): part for part in grade["stages"]}
    parts = {"all": grade} | stages
    print_table(
        ["discs", "positions", "errors", "rate", "95% interval"],
        (
            [
                name,
                part["positions"],
                part["errors"],
                f"{part['error_rate']:.1%}",
                f"{part['error_low']:.1%} to {part['error_high']:.1%}",
            ]
            for name, part in parts.items()
        ),
    )
    print_forfeits(grade)
    if calibration := grade["calibration"]:
        print(f"Value head: mean squared error {calibration['mean_squared_error']:.3f}")
        print_table(
            ["value", "positions", "mean predicted", "mean exact"],
            (
                [
                    "{:+.1f} to {:+.1f}".format(*part["range"]),
                    part["positions"],
                    f"{part['predicted']:+.2f}",
                    f"{part['exact']:+.2f}",
                ]
                for part in calibration["bins"]
            ),
        )
