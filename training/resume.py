"""Works out a run's config from what it had before and what is asked for now."""

from training.config import Config
from training.config_files import Keys, keys_of, make_config, read_keys
from training.run_folder import RunFolder

_FIXED = ("seed", "knowledge", "start_from", "network.", "selfplay.parallel_games")
_LIMITS = {"minutes", "iterations"}


def resolve_config(
    folder: RunFolder | None, saved: Keys | None, config_name: str | None, overrides: Keys
) -> Config:
    """`saved` is the config in the run's saved state, if there is one."""
    earlier = dict(saved or {})
    if folder and folder.holds_a_run and folder.config_file.exists():
        earlier |= read_keys(folder.config_file)
    asked = read_keys(config_name or "quick") if config_name or not earlier else {}
    for layer in (dict(asked), overrides):
        if layer.keys() & _LIMITS:  # naming one limit lifts the other
            asked |= dict.fromkeys(_LIMITS, 0) | layer
        else:
            asked |= layer
    for key in ("selfplay.precision", "learning.precision"):
        if asked.get(key) == "auto" and key in earlier:
            del asked[key]  # the run keeps the choice that it recorded
    config = make_config(earlier | asked)

    for key, value in keys_of(config).items():
        if folder and saved and key.startswith(_FIXED) and saved.get(key, value) != value:
            raise ValueError(
                f"{key} cannot change in a run that has started: it is {saved[key]!r} in "
                f"{folder.path}, not {value!r}. Use another --run-dir"
            )
    return config
