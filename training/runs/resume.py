"""Works out a run's config from what it had before and what is asked for now."""

from typing import Any

from stackers_env.errors import InputError
from training.config import Config
from training.config.files import Keys, keys_of, make_config
from training.config.layers import UNNAMED, Named, Request, continued_config, new_config
from training.config.schema import LIMITS, PRECISIONS
from training.runs.folder import RunFolder
from training.runs.progress import Progress
from training.runs.saved_state import Snapshot

MACHINES_KEYS = ("workers", "device")
"""They say where a run trains, and not what it learns."""

_FIXED = (
    *("seed", "knowledge", "start_from", "game.", "network."),
    *("selfplay.parallel_games", "learning.optimiser"),
)


def resolve_config(folder: RunFolder, saved: Snapshot | None, request: Request) -> Config:
    """`saved` is the run's saved state, if it has one. Nothing that a config names is imported."""
    if saved:
        earlier = saved.header["config"] | folder.edited_config(saved.header["config"])
        config = continued_config(earlier, Named(*saved.header["named"]), request)
        _check_changes(folder, saved, config)
        return config
    if folder.holds_a_run and not request.named.keys:  # it wrote its config, and never started
        return continued_config(folder.edited_config(None), UNNAMED, request)
    return new_config(request)


def what_was_asked(saved: Snapshot | None, request: Request, config: Config) -> dict[str, Any]:
    """For the saved state's header: the config named last, and the precisions left to `auto`."""
    before, keys = saved.header if saved else {}, keys_of(config)
    kept = {key for key in before.get("automatic", ()) if keys[key] == before["config"][key]}
    kept -= request.overrides.keys()
    return {
        "named": before.get("named", UNNAMED) if request.named.preset is None else request.named,
        "automatic": [key for key in PRECISIONS if keys[key] == "auto" or key in kept],
    }


def changes(earlier: Keys, config: Config) -> dict[str, str]:
    """For each key that `config` changes, a sentence that says how."""
    before = keys_of(make_config(earlier))
    return {
        key: f"{key} from {before[key]!r} to {value!r}"
        for key, value in keys_of(config).items()
        if before[key] != value
    }


def _check_changes(folder: RunFolder, saved: Snapshot, config: Config) -> None:
    progress = Progress(**saved.header["progress"])
    is_finished = progress.is_finished(config)
    fixed = (*_FIXED, "growth.") if progress.has_grown else _FIXED
    for key, change in changes(saved.header["config"], config).items():
        if key.startswith(fixed):
            raise InputError(
                f"{key} cannot change in a run that has started, and this would change "
                f"{change} in {folder.path}. Use another --run-dir"
            )
        if is_finished and key not in (*LIMITS, *MACHINES_KEYS):
            raise InputError(
                f"{folder.path} is finished, so changing {change} would train nothing. "
                "Raise --minutes or --iterations too, or use another --run-dir"
            )
