"""Works out a run's config from what it had before and what is asked for now."""

from collections.abc import Mapping
from typing import Any

from stackers_env.errors import InputError
from training.config import Config
from training.config.files import Keys, keys_of, make_config
from training.config.layers import Source, continued_config, new_config, request_of
from training.config.schema import LIMITS, Request
from training.runs.folder import RunFolder
from training.runs.migrations import overruled
from training.runs.progress import Progress
from training.runs.saved_state import Snapshot

MACHINES_KEYS = ("workers", "device")
"""They say where a run trains, and not what it learns."""

_FIXED = (
    *("seed", "knowledge", "start_from", "game.", "network."),
    *("selfplay.parallel_games", "learning.optimiser"),
)


def resolve_config(
    folder: RunFolder | None,
    saved: Snapshot | None,
    source: Source | None,
    overrides: Mapping[str, Any] | None,
) -> Config:
    """`saved` is the run's saved state, if it has one. Nothing that a config names is imported."""
    request = request_of(source, overrides)
    if not folder or not folder.holds_a_run:
        return new_config(request)
    recorded = saved.header["config"] if saved else {}
    earlier = recorded | folder.edited_config(recorded)
    before = Request(**saved.header["request"]) if saved and "request" in saved.header else None
    if before:  # an edit to config.toml is asked for as much as a flag is
        before.overrides.update({k: v for k, v in earlier.items() if recorded.get(k) != v})
    if saved or not request.keys:
        before = before or Request(request.shipped, overruled(earlier))
        config = continued_config(earlier, before, request)
    else:  # it never started, so there is nothing to keep
        config = new_config(request)
    if saved:
        _check_changes(folder, saved, config)
    return config


def changes(earlier: Keys, config: Config) -> dict[str, str]:
    """For each key that `config` changes, a sentence that says how."""
    before = keys_of(make_config(earlier))
    return {
        key: f"{key} from {before[key]!r} to {value!r}"
        for key, value in keys_of(config).items()
        if before[key] != value
    }


def _check_changes(folder: RunFolder, saved: Snapshot, config: Config) -> None:
    is_finished = Progress(**saved.header["progress"]).is_finished(config)
    for key, change in changes(saved.header["config"], config).items():
        if key.startswith(_FIXED):
            raise InputError(
                f"{key} cannot change in a run that has started, and this would change "
                f"{change} in {folder.path}. Use another --run-dir"
            )
        if is_finished and key not in (*LIMITS, *MACHINES_KEYS):
            raise InputError(
                f"{folder.path} is finished, so changing {change} would train nothing. "
                "Raise --minutes or --iterations too, or use another --run-dir"
            )
