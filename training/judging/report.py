"""The learning curves of one or more runs, as PNGs and one HTML page."""

import base64
import os
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from stackers_env.errors import InputError, printable
from stackers_env.files import StrPath, write_atomically
from training.runs.folder import RunFolder
from training.runs.metrics import Row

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
        if not (rows := RunFolder(path).read_metrics()):
            raise InputError(f"{path} has no metrics: is it a run folder with an iteration done?")
        runs[printable(name if names.count(name) == 1 else str(path))] = rows
    return runs


def write_report(runs: StrPath | Sequence[StrPath], out: StrPath | None = None) -> Path:
    """Plot a run, or several over each other, and return the page, which holds its pictures.

    The folder `out` is by default the run's `report`, or `./report` for several runs.
    """
    from training.judging.plots import as_png, plots_of  # matplotlib is slow to load

    paths = [
        Path(r).expanduser() for r in ([runs] if isinstance(runs, str | os.PathLike) else runs)
    ]
    if not paths:
        raise InputError("a report needs at least one run")
    metrics = _read_runs(paths)
    folder = Path(out).expanduser() if out else (paths[0] if len(paths) == 1 else Path()) / "report"
    folder.mkdir(parents=True, exist_ok=True)
    images = []
    for plot in plots_of(metrics):
        png = as_png(plot, metrics)
        write_atomically(folder / (re.sub(r"[^\w-]", "_", plot.key)[:60] + ".png"), png)
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        images.append(f'<img alt="{escape(plot.title)}" src="{source}">')
    page = folder / "report.html"
    write_atomically(page, _PAGE.format(table=_table(metrics), images="\n".join(images)).encode())
    return page
