"""`train`: claim the run's folder and settle its config, all before torch is loaded."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from stackers_env.errors import InputError
from stackers_env.files import StrPath
from stackers_env.imports import allowing
from training.callbacks.display import Display, compiling_shown, is_notebook
from training.config.files import with_code_allowed
from training.config.layers import Source, default_folder, named_by
from training.config.schema import LIMITS
from training.runs.folder import RunFolder
from training.runs.resume import MACHINES_KEYS, changes, check_rules, resolve_config
from training.runs.run import Run
from training.runs.saved_state import StateStore

Callbacks = list[Callable[[Run], object]]


def checked_callbacks(callbacks: Iterable[Callable[[Run], object]]) -> Callbacks:
    if not all(map(callable, watchers := [*callbacks])):
        raise InputError("each callback must be a function that takes the run")
    return watchers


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
    with ExitStack() as stack:
        stack.enter_context(allowing(named_by(config, overrides), trust))
        if not folder.path.exists():
            # A bad config, or bad rules, leave no folder behind.
            fresh = resolve_config(None, None, config, overrides)
            check_rules(folder, None, with_code_allowed(fresh, "this config"))
        stack.enter_context(folder.claimed())
        store = StateStore(folder.state_folder)
        saved = store.load()
        resolved = with_code_allowed(resolve_config(folder, saved, config, overrides), folder.path)
        check_rules(folder, saved, resolved)
        if not saved and any(folder.checkpoints()):  # any but the untrained one, number 0
            raise InputError(
                f"{folder.path} has checkpoints but no saved state to resume. To go on from the "
                f"newest, train in a new folder with --set start_from={folder.path}"
            )
        changed = changes(saved.header["config"], resolved) if saved else {}
        if is_notebook() if progress is None else progress:
            stack.enter_context(compiling_shown())
            watchers.append(Display(changed.values()))
        elif changed.keys() - {*LIMITS, *MACHINES_KEYS}:
            warnings.warn(f"{folder.path} changes {', '.join(changed.values())}", stacklevel=2)
        from training.session import run_session  # torch takes seconds to load

        return run_session(resolved, folder, store, saved, watchers, ray)
