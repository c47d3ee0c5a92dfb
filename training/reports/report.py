"""The learning curves of runs and sweeps, as PNGs, CSV files and one HTML page."""

import base64
import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from html import escape
from pathlib import Path

from stackers_env.errors import InputError
from stackers_env.io.files import StrPath
from stackers_env.io.outputs import claimed, write_atomically
from stackers_env.observations import check_choice
from training.reports.groups import AXES, Groups, read_groups, summary, summary_cells
from training.runs.metrics import Row

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_COLUMNS = {
    "iteration": ("Iterations", "{:,}"),
    "seconds": ("Seconds", "{:,.0f}"),
    "games": ("Games", "{:,}"),
    "rating": ("Rating", "{:.0f}"),
    "baseline": ("Baseline", "{}"),
    "score": ("Score", "{:.1%}"),
    "elo": ("Elo", "{:+z.0f}"),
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
{tables}
{images}
</html>
"""


def _table(caption: str, lines: Sequence[Sequence[str]]) -> str:
    rows = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line) + "</tr>"
        for tag, line in zip(["th"] + ["td"] * len(lines), lines, strict=False)
    )
    return f"<p>{caption}</p>\n<table>{''.join(rows)}</table>\n"


def _tables(groups: Groups) -> str:
    lines = [["Run", *(title for title, _ in _COLUMNS.values())]]
    for run in (run for runs in groups.values() for run in runs):
        end = run.newest
        cells = [form.format(end[k]) if k in end else "" for k, (_, form) in _COLUMNS.items()]
        lines.append([run.name, *cells])
    means = _table("Means, with 95% intervals across seeds.", summary_cells(summary(groups)))
    has_seeds = any(len(runs) > 1 for runs in groups.values())
    return means * has_seeds + _table("Each run's newest figures.", lines)


def _csv(rows: Sequence[Row]) -> bytes:
    def cells(values: Iterable[object]) -> list[object]:
        """A spreadsheet would run some text as a formula, unless an apostrophe comes first."""
        return [f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v for v in values]

    file, keys = io.StringIO(), dict.fromkeys(key for row in rows for key in row)
    csv.writer(file).writerows([cells(keys), *(cells(map(row.get, keys)) for row in rows)])
    return file.getvalue().encode(errors="backslashreplace")


def write_report(
    runs: StrPath | Sequence[StrPath],
    out: StrPath | None = None,
    against: str | None = None,
    *,
    trust: bool = False,
) -> Path:
    """Plot runs and sweeps over each other, and return the page, which holds its pictures.

    Runs that differ only in their seed are averaged. `against` is minutes, cpu_seconds, games,
    simulations, evaluations or flops; by default, whichever the runs' budget is in. The folder
    `out`, which also gets `summary.csv` and `metrics.csv`, is by default the run's or sweep's
    `report`, or `./report` for several. It runs no code of a run's, even with `trust`.
    """
    from training.reports.plots import as_png, plots_of  # matplotlib is slow to load

    paths = [
        Path(r).expanduser() for r in ([runs] if isinstance(runs, str | os.PathLike) else runs)
    ]
    if not paths:
        raise InputError("a report needs at least one run")
    groups = read_groups(paths)
    budgets = {run.budget for runs in groups.values() for run in runs}
    against = (against or (budgets.pop() if len(budgets) == 1 else "minutes")).lower()
    check_choice("against", against, tuple(AXES))
    for run in (run for runs in groups.values() for run in runs if against not in run.newest):
        raise InputError(f"{run.name} has no {against}: an earlier release did not count them")
    folder = Path(out).expanduser() if out else (paths[0] if len(paths) == 1 else Path()) / "report"
    files, images = {}, []
    for plot in plots_of(groups, against):
        png = as_png(plot, groups, against)
        files[folder / (re.sub(r"[^\w-]", "_", plot.key)[:60] + ".png")] = png
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        images.append(f'<img alt="{escape(plot.title)}" src="{source}">')
    metrics = [
        {"setting": name, "run": run.name, "seed": run.seed} | row
        for name, runs in groups.items()
        for run in runs
        for row in run.rows
    ]
    files[folder / "metrics.csv"] = _csv(metrics)
    files[folder / "summary.csv"] = _csv(summary(groups))
    page = folder / "report.html"
    files[page] = _PAGE.format(tables=_tables(groups), images="\n".join(images)).encode()
    with ExitStack() as claims:
        for path in files:  # all of them first, so that a refusal leaves the old report whole
            claims.enter_context(claimed(path))
        for path, content in files.items():
            write_atomically(path, content)
    return page
