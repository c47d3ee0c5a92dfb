"""Learning curves as PNGs."""

import io
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from stackers_env.errors import printable
from training.runs.metrics import Row, own_numbers

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_LINE_STYLES = ("-", "--", ":")
_MOST_POINTS = 150


class Plot(NamedTuple):
    key: str
    title: str
    interval: tuple[str, str] | None = None
    is_share: bool = False


_STRENGTH = (
    Plot("elo", "Rating against the baseline (Elo, 95% interval)", ("elo_low", "elo_high")),
    Plot("error_rate", "Errors on solved positions", ("error_low", "error_high"), is_share=True),
)
_SELF_PLAY = (
    Plot("game_length", "Self-play game length (moves)"),
    Plot("first_player_score", "First player's score in self-play", is_share=True),
    Plot("simulations_per_second", "Simulations a second"),
    Plot("memory_mb", "Memory (MB)"),
)
_TITLES = {"policy_loss": "Policy loss", "value_loss": "Value loss"}


def plots_of(runs: dict[str, list[Row]]) -> list[Plot]:
    """The standard ones, and one for each loss and each figure that a callback logged."""
    own = dict.fromkeys(key for rows in runs.values() for row in rows for key in own_numbers(row))
    return [*_STRENGTH, *(Plot(key, _TITLES.get(key, printable(key))) for key in own), *_SELF_PLAY]


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # which matplotlib would take for mathematics


def _draw_run(axes: Axes, plot: Plot, name: str, rows: list[Row], number: int) -> None:
    keys = ("seconds", plot.key, *(plot.interval or ()))
    rows = [row for row in rows if all(isinstance(row.get(key), int | float) for key in keys)]
    if not rows:
        return
    points = np.array([[row[key] for key in keys] for row in rows], float)
    if not plot.interval and len(points) > _MOST_POINTS:  # one iteration alone is mostly noise
        points = np.array([part.mean(axis=0) for part in np.array_split(points, _MOST_POINTS)])
    minutes, colour = points[:, 0] / 60, _COLOURS[number % len(_COLOURS)]
    if plot.key == "elo":
        name += f" against {rows[-1].get('baseline')}"
    axes.plot(
        minutes,
        points[:, 1],
        color=colour,
        linestyle=_LINE_STYLES[number // len(_COLOURS) % len(_LINE_STYLES)],
        marker="." if len(points) < 40 else "",
        label=" " + _literal(name),  # matplotlib hides a label with a leading _
    )
    if plot.interval:
        axes.fill_between(minutes, points[:, 2], points[:, 3], color=colour, alpha=0.15, lw=0)


def as_png(plot: Plot, runs: dict[str, list[Row]]) -> bytes:
    figure = Figure(figsize=(6.4, 3.8), dpi=120)
    figure.subplots_adjust(0.11, 0.13, 0.97, 0.91)  # an automatic layout takes twice as long
    axes = figure.add_subplot(title=_literal(plot.title), xlabel="Minutes of training")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for number, (name, rows) in enumerate(runs.items()):
        _draw_run(axes, plot, name, rows, number)
    if axes.lines:
        axes.legend(frameon=False)
    else:
        axes.text(0.5, 0.5, "Not measured yet", ha="center", transform=axes.transAxes)
    if plot.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif plot.key == "simulations_per_second":
        axes.yaxis.set_major_formatter(EngFormatter())
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
