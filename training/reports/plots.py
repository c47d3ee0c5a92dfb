"""Learning curves as PNGs."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from numpy.typing import NDArray

from stackers_env.errors import printable
from training.reports.groups import AXES, ENDS, Groups, History
from training.runs.metrics import own_numbers

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# A line style and a marker. The next pair is used when the colours run out.
_STYLES = (("-", "."), ("--", "x"), (":", "+"))
_MOST_POINTS = 150
_LONGEST_LABEL = 70


class Plot(NamedTuple):
    key: str
    title: str
    interval: tuple[str, str] | None = None
    is_share: bool = False


_STRENGTH = (
    Plot("rating", "Rating (Elo)", ENDS["rating"]),
    Plot("elo", "Elo against the baseline", ENDS["elo"]),
    Plot("error_rate", "Errors on solved positions", ENDS["error_rate"], is_share=True),
)
_SELF_PLAY = (
    Plot("game_length", "Self-play game length (moves)"),
    Plot("first_player_score", "First player's score in self-play", is_share=True),
    Plot("tie_share", "Ties in self-play", is_share=True),
    Plot("cut_off_share", "Self-play games cut off at the move limit", is_share=True),
    Plot("simulations_per_second", "Simulations a second"),
    Plot("memory_mb", "Memory (MB)"),
)
_TITLES = {"policy_loss": "Policy loss", "value_loss": "Value loss"}


def plots_of(groups: Groups, against: str) -> list[Plot]:
    """Those that have data: the standard ones, the losses, and what callbacks logged."""
    runs = [run for group in groups.values() for run in group]
    taken = {*AXES, *(plot.key for plot in _SELF_PLAY)}
    keys = dict.fromkeys(key for run in runs for key in own_numbers(run.newest) if key not in taken)
    own = [Plot(key, _TITLES.get(key, printable(key))) for key in keys]
    plots = *_STRENGTH, *own, *_SELF_PLAY
    return [plot for plot in plots if any(len(_points(run, plot, against)) for run in runs)]


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # which matplotlib would take for mathematics


def _points(run: History, plot: Plot, against: str) -> NDArray[np.float64]:
    """A row for each point: x, y and, if the plot has an interval, its two ends."""
    keys = (against, plot.key, *(plot.interval or ()))
    rows = [row for row in run.curve if all(isinstance(row.get(key), int | float) for key in keys)]
    points = np.array([[row[key] for key in keys] for row in rows], float)
    if len(keys) == 2 and len(points) > _MOST_POINTS:  # one iteration alone is mostly noise
        points = np.array([part.mean(axis=0) for part in np.array_split(points, _MOST_POINTS)])
    return points


def mean_curve(curves: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """`[points, 4]`: x, the mean of y, and a standard error below and above it.

    Runs are matched at equal shares of their length, so that the curve ends where they all do.
    """
    shares = [x / (x[-1] or 1) for x in (curve[:, 0] for curve in curves)]
    grid = np.linspace(1, max(share[0] for share in shares), min(map(len, curves)))[::-1]
    ys = np.array([np.interp(grid, s, c[:, 1]) for s, c in zip(shares, curves, strict=True)])
    mean, error = ys.mean(axis=0), ys.std(axis=0, ddof=1) / np.sqrt(len(ys))
    xs = grid * np.mean([curve[-1, 0] for curve in curves])
    return np.stack([xs, mean, mean - error, mean + error], axis=1)


def _draw(
    axes: Axes, plot: Plot, against: str, name: str, runs: list[History], number: int
) -> Callable[[], object] | None:
    """Draw a line. The result draws its band, which must wait until the axes have their limits."""
    if not (curves := [points for run in runs if len(points := _points(run, plot, against))]):
        return None
    x, y, *band = (mean_curve(curves) if len(curves) > 1 else curves[0]).T
    name, colour = name[:_LONGEST_LABEL], _COLOURS[number % len(_COLOURS)]
    if plot.key == "elo":
        name += f" against {runs[0].newest.get('baseline')}"
    line, marker = _STYLES[number // len(_COLOURS) % len(_STYLES)]
    axes.plot(
        x,
        y,
        color=colour,
        linestyle=line,
        marker=marker if len(x) < 40 else "",
        label=" " + _literal(name),  # matplotlib hides a label with a leading _
    )
    if not band:
        return None
    for ends in band:
        axes.update_datalim(np.stack([x, ends], axis=1)[np.isfinite(ends)])
    # An unbounded end reaches the frame. Around a single point, only the band's edge shows.
    return lambda: axes.fill_between(
        x, *np.clip(band, *axes.get_ylim()), color=colour, alpha=0.15, lw=4 * (len(x) == 1)
    )


def as_png(plot: Plot, groups: Groups, against: str) -> bytes:
    figure = Figure(figsize=(6.4, 3.8), dpi=120)
    figure.subplots_adjust(0.11, 0.17, 0.97, 0.91)  # an automatic layout takes twice as long
    axes = figure.add_subplot(title=_literal(plot.title), xlabel=AXES[against])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    bands = [_draw(axes, plot, against, *group, n) for n, group in enumerate(groups.items())]
    axes.set_ylim(axes.get_ylim())
    for draw_band in filter(None, bands):
        draw_band()
    axes.set_xlim(0, 1.03 * axes.get_xlim()[1])
    axes.legend(frameon=False, fontsize="medium" if len(groups) < 5 else "x-small")
    counts = [len(runs) for runs in groups.values()]
    notes = []
    if max(counts) > 1:
        notes.append("a standard error of the mean over seeds")
    if min(counts) == 1 and plot.interval:
        notes.append("one run's 95% interval, unbounded at the frame")
    if notes:
        figure.text(0.01, 0.015, f"Bands: {', or '.join(notes)}", size="x-small", color="grey")
    if against != "minutes":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if plot.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif plot.key == "simulations_per_second":
        axes.yaxis.set_major_formatter(EngFormatter())
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
