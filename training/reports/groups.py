"""Runs that differ only in their seed, and what they show together."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from stackers_env.errors import InputError, printable
from training.config.files import Keys, read_keys
from training.evaluation.statistics import Interval, interval_text, mean_interval
from training.runs.folder import RunFolder
from training.runs.metrics import MEASURES, Row
from training.runs.sweep_folder import SweepFolder

_MEASURES = {
    "rating": ("Rating", "{:.0f}"),
    "elo": ("Elo against the baseline", "{:+z.0f}"),
    "error_rate": ("Errors", "{:.1%}"),
}
ENDS = {
    "rating": ("rating_low", "rating_high"),
    "elo": ("elo_low", "elo_high"),
    "error_rate": ("error_low", "error_high"),
}
AXES = {
    "minutes": "Minutes of training",
    "cpu_seconds": "Processor seconds",
    "games": "Games of self-play",
    "simulations": "Simulations",
    "evaluations": "Network evaluations",
    "flops": "Floating-point operations",
}
_COSTS = {
    "minutes": ("Minutes", "{:,.1f}"),
    "games": ("Games", "{:,.0f}"),
    "simulations": ("Simulations", "{:,.0f}"),
    "parameters": ("Parameters", "{:,.0f}"),
    "flops": ("FLOPs", "{:.2e}"),
}


class History(NamedTuple):
    name: str
    seed: int | None
    keys: Keys
    """Its config, without the seed."""
    rows: list[Row]
    """Its metrics, each with `minutes` and `simulations`."""

    @property
    def budget(self) -> str:
        return next((x for x in ("games", "simulations") if self.keys.get(f"total_{x}")), "minutes")

    @property
    def curve(self) -> list[Row]:
        """The rows, after one for the untrained network if that was measured."""
        end = self.newest
        start = {name: end[key] for name in MEASURES if (key := f"untrained_{name}") in end}
        return [start | dict.fromkeys(AXES, 0), *self.rows]

    @property
    def newest(self) -> Row:
        return {key: value for row in self.rows for key, value in row.items() if value is not None}


Groups = dict[str, list[History]]


def _keys(path: Path) -> Keys:
    with suppress(InputError, OSError):
        return read_keys(RunFolder(path).config_file)
    return {"path": path}  # so that it is grouped with no other run


def _history(name: str, path: Path) -> History:
    rows, keys = RunFolder(path).read_metrics(), _keys(path)
    rows = [row | {"minutes": row.get("seconds", 0) / 60} for row in rows]
    return History(printable(name), keys.pop("seed", None), keys, rows)


def read_groups(paths: Sequence[Path]) -> Groups:
    """Each path is a run or a sweep. A sweep's runs that have no metrics yet are left out."""
    names, groups = [path.resolve().name for path in paths], Groups()
    alike: list[list[History]] = []
    for name, path in zip(names, paths, strict=True):
        name, sweep = name if names.count(name) == 1 else str(path), SweepFolder(path)
        if plan := sweep.read_plan():
            for setting, by_seed in sweep.run_paths(plan).items():
                label = printable(f"{name}: " * (len(paths) > 1) + setting)
                runs = (_history(f"{label}, seed {s}", each) for s, each in by_seed.items())
                groups[label] = [run for run in runs if run.rows]
            continue
        if not (run := _history(name, path)).rows:
            raise InputError(f"{path} has no metrics: is it a run folder with an iteration done?")
        for others in alike:
            if all(other.keys == run.keys and other.seed != run.seed for other in others):
                others.append(run)
                break
        else:
            alike.append([run])
    groups |= {", ".join(run.name for run in runs): runs for runs in alike}
    if not any(groups.values()):
        raise InputError(f"{paths[0]} has no metrics: none of its runs has an iteration done")
    return {name: runs for name, runs in groups.items() if runs}


def _across_seeds(key: str, ends: list[Row]) -> Sequence[float | None]:
    samples = [
        Interval(*(end[name if name in end else key] for name in (key, *ENDS[key])))
        for end in ends
        if key in end
    ]
    if len(samples) < 2:
        return [samples[0].value if samples else None, None, None]
    interval = mean_interval(samples)
    return [min(max(x, 0.0), 1.0) for x in interval] if key == "error_rate" else interval


def summary(groups: Groups) -> list[dict[str, Any]]:
    """The means of each run's newest figures. An interval is across seeds, so one seed has none."""
    table = []
    for name, runs in groups.items():
        ends = [run.newest for run in runs]
        row: dict[str, Any] = {"setting": name, "seeds": len(runs)}
        for key in _MEASURES:
            row |= zip((key, f"{key}_low", f"{key}_high"), _across_seeds(key, ends), strict=True)
        for key in _COSTS:  # some networks' FLOPs cannot be counted
            row[key] = fmean(end[key] for end in ends) if all(key in end for end in ends) else None
        table.append(row)
    return table


def summary_cells(table: Sequence[dict[str, Any]]) -> list[list[str]]:
    """For people to read, under a header."""

    columns = _MEASURES | _COSTS

    def cell(row: dict[str, Any], key: str) -> str:
        value, low, high = (row.get(key + end) for end in ("", "_low", "_high"))
        form = columns[key][1]
        text = "" if value is None else form.format(value)
        return text if low is None else f"{text} ({interval_text(low, high, form)})"

    shown = [key for key in columns if any(row[key] is not None for row in table)]
    lines = [["Setting", "Seeds", *(columns[key][0] for key in shown)]]
    for row in table:
        lines.append([row["setting"], str(row["seeds"]), *(cell(row, key) for key in shown)])
    return lines
