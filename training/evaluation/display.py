"""What the commands show: progress, and results as tables."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from stackers_env.io.outputs import (
    as_json,
    claimed,
    unfinished_name,
    write_atomically,
    write_output,
)
from training.evaluation.results import Grade, MatchResult, Rating, RoundRobinResult
from training.evaluation.statistics import interval_text

Result = TypeVar("Result", RoundRobinResult, Rating, Grade)


def show_and_save(
    work: Callable[[], Result],
    show: Callable[[Result], None],
    path: Path | None,
    spare: Iterable[object] = (),
) -> None:
    """Do the work, show its result and save that as JSON. An interrupt keeps what there is."""
    with claimed(path, spare):
        try:
            result = work()
        except KeyboardInterrupt as interrupt:
            if so_far := getattr(interrupt, "result", None):
                place = ""
                if path:
                    write_atomically(unfinished := unfinished_name(path), as_json(so_far.to_json()))
                    place = f", which is also in {unfinished}"
                print(f"Interrupted. The result so far{place}:")
                show(so_far)
            raise
        try:
            if path:
                write_output(path, as_json(result.to_json()))
        finally:  # a full disk should not cost the result
            show(result)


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


def print_matches(result: RoundRobinResult) -> None:
    """One match in full, or the cross table of several."""
    if resumed := sum(match.resumed_games for match in result.matches):
        print(f"Resumed: {resumed:,} of these games were played before the match was stopped.")
    if len(result.matches) == 1:
        _print_match(result.matches[0])
    else:
        _print_cross_table(result)
    for match in result.matches:
        _print_forfeits(match.forfeits)
        if match.decision:
            print(match.decision["verdict"])


def _print_match(match: MatchResult) -> None:
    print(f"{match.a}  against  {match.b}")
    columns = "wins", "ties", "losses"
    rows = [
        ["all games", match.wins, match.ties, match.losses],
        ["moving first", *(match.as_first[key] for key in columns)],
        ["second", *(match.as_second[key] for key in columns)],
    ]
    print_table(["", *columns], rows)
    if match.score is not None:
        interval = interval_text(match.elo_low, match.elo_high, "{:+z.0f}")
        print(f"Score {match.score:.1%}, Elo {match.elo:+z.0f} (95% interval {interval})")
    times = " and ".join(f"{ms:,.2f} ms" for ms in match.ms_per_move)
    print(f"{match.distinct_games} distinct games of {len(match.records)}. Time a move: {times}.")


def _print_forfeits(forfeits: dict[str, int]) -> None:
    for reason, count in forfeits.items():
        print(f"{count} forfeited: {reason}")


def _print_cross_table(result: RoundRobinResult) -> None:
    """Best first. Each cell is the score of the row's agent against the column's."""
    players, cells = range(len(result.ratings)), {}
    for (a, b), match in zip(combinations(players, 2), result.matches, strict=True):
        if match.score is not None:
            cells[a, b], cells[b, a] = f"{match.score:.0%}", f"{1 - match.score:.0%}"
    order = sorted(players, key=lambda player: -result.ratings[player]["elo"])
    rows = []
    for rank, player in enumerate(order, 1):
        rating = result.ratings[player]
        interval = interval_text(rating["elo_low"], rating["elo_high"], "{:+z.0f}")
        scores = [cells.get((player, other), "") for other in order]
        rows.append([f"{rank}. {rating['agent']}", f"{rating['elo']:+z.0f}", interval, *scores])
    print_table(["", "Elo", "95% interval", *(str(player + 1) for player in players)], rows)


def print_rating(rating: Rating) -> None:
    print(f"{rating.agent}  against the {'anchors' if rating.anchors else 'ladder'}")
    keys = "agent", "elo", "wins", "ties", "losses"
    rows = [
        [*(rung[key] for key in keys), "" if rung["is_counted"] else "too far to count"]
        for rung in rating.rungs
    ]
    print_table(["", "its Elo", "wins", "ties", "losses", ""], rows)
    interval = f"95% interval {interval_text(rating.elo_low, rating.elo_high)}"
    scale = "" if rating.anchors else f" on scale {rating.scale}"
    print(f"Elo {rating.elo:.0f} ({interval}){scale}, where {[*rating.anchors, 'random'][0]} is 0")
    _print_forfeits(rating.forfeits)


def print_grade(grade: Grade) -> None:
    print(f"{grade.agent}  against perfect play")
    if grade.graded == "values":
        print("Values were graded, not moves: the file does not say which moves are right.")
        print("An error is a search that names the wrong result: a win, a draw or a loss.")
    rows = [["all", *_error_cells(vars(grade))]]
    for stage in grade.stages:
        first, last = stage["discs"]
        rows.append([first if first == last else f"{first} to {last}", *_error_cells(stage)])
    print_table(["discs", "positions", "errors", "rate", "95% interval"], rows)
    _print_forfeits(grade.forfeits)
    if grade.calibration:
        _print_calibration(grade.calibration)


def _error_cells(part: dict[str, Any]) -> list[object]:
    interval = f"{part['error_low']:.1%} to {part['error_high']:.1%}"
    return [part["positions"], part["errors"], f"{part['error_rate']:.1%}", interval]


def _print_calibration(calibration: dict[str, Any]) -> None:
    print(f"Value head: mean squared error {calibration['mean_squared_error']:.3f}")
    rows = []
    for part in calibration["bins"]:
        values = "{:+.1f} to {:+.1f}".format(*part["range"])
        means = (f"{part[key]:+.2f}" for key in ("predicted", "exact"))
        rows.append([values, part["positions"], *means])
    print_table(["value", "positions", "mean predicted", "mean exact"], rows)
