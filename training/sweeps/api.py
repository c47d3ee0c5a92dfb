"""`run_sweep`: plan the runs, share out the cores, and report."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stackers_env.errors import InputError
from stackers_env.io.files import StrPath
from stackers_env.io.imports import allowed, allowing
from stackers_env.io.locks import locked
from training.api import checked_callbacks
from training.config import Config
from training.config.files import Keys, make_config, named_code
from training.config.layers import Source
from training.config.sizing import SIZED
from training.evaluation.display import progress_bar
from training.evaluation.entrants import thread_count
from training.reports.groups import read_groups, summary
from training.reports.report import write_report
from training.runs.folder import RunFolder
from training.runs.progress import Progress
from training.runs.run import Run
from training.runs.sweep_folder import Plan, SweepFolder
from training.sweeps.grid import (
    Grid,
    Variants,
    check_run,
    continued,
    make_plan,
    rebudgeted,
)
from training.sweeps.local import LocalTrainers

_Trainer = Callable[[Config, Path, bool, threading.Event], None]


@dataclass(frozen=True)
class SweepResult:
    """A finished sweep."""

    runs: dict[str, list[Run]]
    """By setting, in the order of the seeds."""
    table: list[dict[str, Any]]
    """The rows of `summary.csv`: each setting's means, and their 95% intervals across seeds."""
    report: Path
    """The page."""


def run_sweep(
    config: Source | None = None,
    sweep_dir: StrPath = "runs/sweep",
    *,
    grid: Grid | None = None,
    variants: Variants | None = None,
    seeds: int | Iterable[int] | None = None,
    overrides: Mapping[str, Any] | None = None,
    callbacks: Iterable[Callable[[Run], object]] = (),
    workers: int = 0,
    ray: str | None = None,
    progress: bool = False,
    trust: bool = False,
) -> SweepResult:
    """Train every combination of `grid`'s values and of `variants`, once with each seed.

    `grid` gives config keys a list of values each, and `variants` gives names to sets of keys. In
    both, the key `config` names another config. `overrides` are for all, such as a budget of
    `total_games`. `seeds` is a count, by default 3, or a list. Each run gets its own copy of
    `callbacks`, in its own process. `workers` is how many cores to use in all, here or on the
    cluster at `ray`. With `trust`, it runs code that only the sweep's own files name.

    The same call resumes the sweep, and so does one with no config, grid or variants. If a run
    fails, the others finish and are reported before this raises.
    """
    folder, cores = SweepFolder(Path(sweep_dir).expanduser()), thread_count(workers)
    watchers = checked_callbacks(callbacks)
    earlier = folder.read_plan()
    seeds = (earlier.seeds if earlier else 3) if seeds is None else seeds
    if earlier and not (config or grid or variants):
        with _as_another_sweep(folder):
            plan = rebudgeted(earlier, seeds, overrides or {})
    else:
        axes = grid or {}, variants or {}
        plan = make_plan(config or "quick", *axes, seeds, overrides or {}, earlier)
    with allowing(named_code(*plan.settings.values()), trust):
        for keys in plan.settings.values():
            keys.update({key: allowed(value, folder.plan_file) for key, value in keys.items()})
    with ExitStack() as stack:
        trainer: _Trainer = stack.enter_context(closing(LocalTrainers(watchers)))
        if ray:
            from training.play.cluster import cluster_cores, connected
            from training.sweeps.cluster import train_on_ray

            stack.enter_context(connected(ray))
            trainer, cores = partial(train_on_ray, callbacks=watchers), workers or cluster_cores()
        for keys in plan.settings.values():
            make_config(keys).game.load()  # which checks the rules
        if not earlier:
            _refuse_if_foreign(folder)
        stack.enter_context(locked(folder.path, "sweep"))
        plan = _agreed(folder, plan)
        folder.write_plan(plan)
        paths = folder.run_paths(plan)
        sizes = {name: _sizes_of(by_seed.values()) for name, by_seed in paths.items()}
        configs = {
            paths[name][seed]: make_config(sizes[name] | keys | {"seed": seed})
            for seed in plan.seeds  # so that an unfinished sweep has some of each setting
            for name, keys in plan.settings.items()
        }
        failures = _train_all(configs, trainer, cores, progress, trust)
        if len(failures) < len(configs):
            page = write_report(folder.path)
    if failures:
        raise InputError(f"{len(failures)} of {len(configs)} runs failed:\n" + "\n".join(failures))
    runs = {name: [Run(path, trust) for path in paths[name].values()] for name in paths}
    return SweepResult(runs, summary(read_groups([folder.path])), page)


@contextmanager
def _as_another_sweep(folder: SweepFolder) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{folder.path} is another sweep: {error}. Use a new folder") from None


def _refuse_if_foreign(folder: SweepFolder) -> None:
    if folder.path.exists() and (not folder.path.is_dir() or any(folder.path.glob("[!.]*"))):
        raise InputError(f"{folder.path} holds something other than a sweep: use a new folder")


def _agreed(folder: SweepFolder, plan: Plan) -> Plan:
    """The plan, merged with the folder's. It refuses one that would mix unlike runs."""
    if not (earlier := folder.read_plan()):
        return plan
    with _as_another_sweep(folder):
        plan = continued(earlier, plan)
    for name, by_seed in folder.run_paths(plan).items():
        for seed, path in by_seed.items():
            if saved := RunFolder(path).states.load():
                with _as_another_sweep(folder):
                    check_run(path, saved, make_config(plan.settings[name] | {"seed": seed}))
    return plan


def _sizes_of(paths: Iterable[Path]) -> Keys:
    """The sizes that a setting's first run chose. Later seeds take the same, on any machine."""
    states = (RunFolder(path).states.load() for path in paths)
    keys: Keys = next((saved.header["config"] for saved in states if saved), {})
    return {key: value for key, value in keys.items() if key in SIZED}


def _is_done(config: Config, path: Path) -> bool:
    folder = RunFolder(path)
    saved, rows = folder.states.load(), folder.read_metrics()
    is_measured = not config.monitor.games or any("elo" in row for row in rows[-1:])
    return bool(saved and Progress(**saved.header["progress"]).is_finished(config) and is_measured)


def _train_all(
    configs: dict[Path, Config], trainer: _Trainer, cores: int, progress: bool, trust: bool
) -> list[str]:
    """Returns a line for each run that failed."""
    left = {path: config for path, config in configs.items() if not _is_done(config, path)}
    at_once = max(1, cores // max(config.workers for config in configs.values()))
    if progress:
        print(
            f"{len(left)} of {len(configs)} runs to train, up to {at_once} at a time.", flush=True
        )
    abandoned, failures = threading.Event(), []
    with progress_bar(len(left), "runs", progress) as step, ThreadPoolExecutor(at_once) as pool:
        try:
            jobs = {pool.submit(trainer, left[path], path, trust, abandoned): path for path in left}
            while jobs:  # on Windows, Ctrl-C does not end an untimed wait
                for job in wait(jobs, 0.1, FIRST_COMPLETED).done:
                    path, error = jobs.pop(job), job.exception()
                    if error:
                        failures.append(f"{path}: {type(error).__name__}: {error}")
                    if progress:
                        print(failures[-1] if error else repr(Run(path)), flush=True)
                    step()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            abandoned.set()
    return failures
