"""Works out a run's config from what it had before and what is asked for now."""

from collections.abc import Mapping
from typing import Any

from stackers_env.errors import InputError
from stackers_env.files import StrPath
from training.config import Config
from training.config.files import Keys, keys_of, make_config
from training.config.layers import layered
from training.runs.folder import RunFolder

_FIXED = (
    *("seed", "knowledge", "start_from", "game.", "network."),
    *("selfplay.parallel_games", "learning.optimiser"),
)


def resolve_config(
    folder: RunFolder | None,
    saved: Keys | None,
    source: Config | StrPath | None,
    overrides: Mapping[str, Any] | None,
) -> Config:
    """`saved` is the config in the run's saved state, if there is one."""
    earlier = dict(saved or {})
    if folder and folder.holds_a_run:
        earlier |= folder.read_config(saved)
    config = layered(earlier, source or (None if earlier else "quick"), overrides)
    if folder and saved:
        before = keys_of(make_config(saved))
        for key, value in keys_of(config).items():
            if key.startswith(_FIXED) and before[key] != value:
                raise InputError(
                    f"{key} cannot change in a run that has started: it is {before[key]!r} in "
                    f"{folder.path}, not {value!r}. Use another --run-dir"
                )
    return config
