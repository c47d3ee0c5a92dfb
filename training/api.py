"""`train`: claim the run's folder, settle its config, set up the parts, and hand them to the loop.

Torch takes seconds to load, so whatever can be refused is refused before that.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from agents.network.checkpoint import find_checkpoint, read_checkpoint
from agents.runtime.archive import Arrays
from stackers_env.errors import InputError
from stackers_env.io.files import StrPath
from stackers_env.io.imports import allowing
from training.callbacks.base import Callback, watching
from training.callbacks.display import Display, compiling_shown, is_notebook
from training.callbacks.monitor import Monitor
from training.callbacks.tensorboard import TensorBoard
from training.config import Config
from training.config.files import changed, make_config, named_code, with_code_allowed
from training.config.layers import Source, default_folder, new_config, request_of
from training.config.schema import LIMITS
from training.reports.report import write_report
from training.runs.folder import RunFolder
from training.runs.provenance import checked_provenance
from training.runs.resume import MACHINES_KEYS, changes, resolve_config, what_was_asked
from training.runs.run import LiveRun, Run
from training.runs.saved_state import Snapshot

Callbacks = list[Callable[[Run], object]]


def train(
    config: Source | None = None,
    run_dir: StrPath | None = None,
    callbacks: Iterable[Callable[[Run], object]] = (),
    *,
    overrides: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    ray: str | None = None,
    trust: bool = False,
) -> Run:
    """Train by self-play in `run_dir`, or resume the run that is there.

    `config` and `overrides` are as for `load_config`; with no config, a run keeps its own and a new
    one gets `quick`. `run_dir` is by default `runs/` and the config's name. Each of `callbacks`
    gets the `Run` after every iteration. `progress` shows a display, by default only in a notebook.
    `ray` is the address of a cluster to play on. With `trust`, it runs code that only the run's
    own files name.

    Ctrl-C, a notebook's interrupt and an error in a callback all save the run before they raise.
    """
    watchers = checked_callbacks(callbacks)
    folder = RunFolder(default_folder(config) if run_dir is None else Path(run_dir).expanduser())
    request = request_of(config, overrides)
    with ExitStack() as stack:
        stack.enter_context(allowing(named_code(request.overrides, request.named.keys), trust))
        if not folder.path.exists():  # a bad config, or bad rules, leave no folder behind
            with_code_allowed(new_config(request), "this config").game.load().check_learnable()
        stack.enter_context(folder.claimed())
        saved = folder.states.load()
        if not saved and any(folder.checkpoints()):  # any but the untrained one, number 0
            raise InputError(
                f"{folder.path} has checkpoints but no saved state to resume. To go on from the "
                f"newest, train in a new folder with --set start_from={folder.path}"
            )
        settled = with_code_allowed(resolve_config(folder, saved, request), folder.path)
        provenance = checked_provenance(folder, saved, settled)
        provenance |= what_was_asked(saved, request, settled)
        news = changes(saved.header["config"], settled) if saved else {}
        if is_notebook() if progress is None else progress:
            stack.enter_context(compiling_shown())
            watchers.append(Display(news.values()))
        elif news.keys() - {*LIMITS, *MACHINES_KEYS}:
            warnings.warn(f"{folder.path} changes {', '.join(news.values())}", stacklevel=2)
        return _sit(settled, folder, saved, provenance, watchers, ray)


def checked_callbacks(callbacks: Iterable[Callable[[Run], object]]) -> Callbacks:
    if not all(map(callable, watchers := [*callbacks])):
        raise InputError("each callback must be a function that takes the run")
    return watchers


def _sit(
    config: Config,
    folder: RunFolder,
    saved: Snapshot | None,
    provenance: dict[str, Any],
    watchers: Callbacks,
    ray: str | None,
) -> Run:
    """One sitting of a run, from its start or from its saved state."""
    from training.hardware import fitted  # these load torch
    from training.learning.learner import Learner
    from training.play.selfplay import SelfPlay
    from training.trainer import Trainer

    first_weights = _first_weights(config) if config.start_from and not saved else None
    with ExitStack() as stack:
        here = fitted(config, _cluster_cores(ray, stack) if ray else None, provenance["automatic"])
        # The run's own config leaves these two open, so that it can resume on another machine.
        config = changed(here, {key: getattr(config, key) for key in MACHINES_KEYS})
        learner = Learner(here)
        learner.warm_up()
        if first_weights:
            learner.start_from(first_weights)
        selfplay = stack.enter_context(SelfPlay(here, learner.weights(), ray))
        trainer = Trainer(config, folder, learner, selfplay, provenance)
        if saved:
            trainer.restore(saved)
        if saved and trainer.progress.is_finished(config):
            folder.write_config(make_config(saved.header["config"]))  # what it trained with
        else:
            folder.write_config(config)
            folder.write_versions(provenance["versions"])
        folder.roll_back(trainer.progress.iteration)

        run = LiveRun(folder, config, here.device, trainer.progress, trainer.checkpoint())
        stack.enter_context(closing(run))
        monitor, watchers = Monitor(config), [*watchers, TensorBoard()]
        callbacks: Callbacks = [monitor, *watchers]  # so that the others see the monitor's figures
        with run.stopping_on_signals(), ExitStack() as watch:
            for callback in callbacks:
                if isinstance(callback, Callback):
                    watch.enter_context(watching(callback, run))
            if not run.is_finished:
                trainer.train(run, callbacks)
            del trainer  # its replay window would otherwise add to the memory that the plots take
            if figures := monitor.last_figures(run):
                with run.amending(figures):
                    for callback in watchers if run.progress.iteration else ():
                        callback(run)
            if run.is_finished and run.metrics:
                write_report(run)
    return run


def _first_weights(config: Config) -> Arrays:
    """The rules may have changed since `start_from` was trained, as it goes on to learn them."""
    checkpoint = read_checkpoint(find_checkpoint(config.start_from))
    if (game := checkpoint.config.game) != config.game:
        raise InputError(f"start_from = {config.start_from!r} plays {game}, not {config.game}")
    for key, value in checkpoint.config:
        if getattr(config.network, key) != value:
            raise InputError(f"start_from = {config.start_from!r} needs network.{key} = {value!r}")
    return checkpoint.weights


def _cluster_cores(address: str, stack: ExitStack) -> int:
    """The connection lasts until `stack` closes."""
    from training.play.cluster import cluster_cores, connected  # which needs an extra

    stack.enter_context(connected(address))
    return cluster_cores()
