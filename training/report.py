"""`stackers report`: the learning curves of one or more runs, as PNGs and one HTML page."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from typer import Argument, Option

from agents.commands import run
from stackers_env.files import write_atomically
from training.run_folder import Row, RunFolder

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_LINE_STYLES = ("-", "--", ":")
_MOST_POINTS = 150


class Plot(NamedTuple):
    key: str
    title: str
    interval: tuple[str, str] | None = None
    is_share: bool = False


_PLOTS = (
    Plot("elo", "Rating against the baseline (Elo, 95% interval)", ("elo_low", "elo_high")),
    Plot("error_rate", "Errors on solved positions", ("error_low", "error_high"), is_share=True),
    Plot("policy_loss", "Policy loss"),
    Plot("value_loss", "Value loss"),
    Plot("game_length", "Self-play game length (moves)"),
    Plot("first_player_score", "First player's score in self-play", is_share=True),
    Plot("simulations_per_second", "Simulations a second"),
    Plot("memory_mb", "Memory (MB)"),
)

_COLUMNS = {
    "iteration": ("Iterations", "{:,}"),
    "seconds": ("Seconds", "{:,.0f}"),
    "games": ("Games", "{:,}"),
    "baseline": ("Baseline", "{}"),
    "score": ("Score", "{:.1%}"),
    "elo": ("Elo", "{:+.0f}"),
    "error_rate": ("Errors", "{:.1%}"),
}

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Stackers training report</title>
<style>
body {{ font: 15px system-ui, sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; display: block; overflow-x: auto; margin-bottom: 2em }}
th, td {{ padding: .3em .9em; border-bottom: 1px solid #ccc; text-align: right }}
tr > :first-child {{ text-align: left }}
img {{ width: 590px; max-width: 100% }}
</style>
<h1>Training report</h1>
<table>{table}</table>
{images}
</html>
"""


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
        label=" " + name.replace("$", r"\$"),  # matplotlib gives meaning to $ and a leading _
    )
    if plot.interval:
        axes.fill_between(minutes, points[:, 2], points[:, 3], color=colour, alpha=0.15, lw=0)


def _png(plot: Plot, runs: dict[str, list[Row]]) -> bytes:
    figure = Figure(figsize=(6.4, 3.8), dpi=120, layout="constrained")
    axes = figure.add_subplot(title=plot.title, xlabel="Minutes of training")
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


def _table(runs: dict[str, list[Row]]) -> str:
    lines = [["Run", *(title for title, _ in _COLUMNS.values())]]
    for name, rows in runs.items():
        newest = {key: value for row in rows for key, value in row.items() if value is not None}
        cells = [form.format(newest[k]) if k in newest else "" for k, (_, form) in _COLUMNS.items()]
        lines.append([name, *cells])
    return "".join(
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) + "</tr>"
        for tag, line in zip(["th"] + ["td"] * len(runs), lines, strict=True)
    )


def _read_runs(paths: Sequence[Path]) -> dict[str, list[Row]]:
    names = [path.resolve().name for path in paths]
    runs = {}
    for name, path in zip(names, paths, strict=True):
        folder = RunFolder(path)
        if not folder.metrics_file.is_file() or not (rows := folder.read_metrics()):
            raise ValueError(f"{path} has no metrics: is it a run folder with an iteration done?")
        runs[name if names.count(name) == 1 else str(path)] = rows
    return runs


def write_report(run_folders: Sequence[Path], out: Path) -> Path:
    """Returns the page, which holds its own copy of each picture."""
    runs = _read_runs(run_folders)
    out.mkdir(parents=True, exist_ok=True)
    images = []
    for plot in _PLOTS:
        png = _png(plot, runs)
        write_atomically(out / f"{plot.key}.png", png)
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        images.append(f'<img alt="{escape(plot.title)}" src="{source}">')
    page = out / "report.html"
    write_atomically(page, _PAGE.format(table=_table(runs), images="\n".join(images)).encode())
    return page


def main(
    runs: Annotated[list[Path], Argument(help="Run folders; several are overlaid.")],
    out: Annotated[
        Path | None, Option(help="A folder; by default RUN/report, or ./report for several runs.")
    ] = None,
) -> None:
    """Plot how training went."""
    print(write_report(runs, out or (runs[0] if len(runs) == 1 else Path()) / "report"))


if __name__ == "__main__":
    run(main)
