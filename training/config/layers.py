"""Builds a config in layers: what a run had before, a named config, and overrides."""

from collections.abc import Mapping
from typing import Any

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from stackers_env.files import StrPath
from training.config.files import FIELDS, Keys, is_shipped, keys_of, make_config, read_keys, typed
from training.config.schema import LIMITS, Config
from training.config.sizing import SIZED

_RETUNED = "selfplay.random_opening_moves", "learning.averaging", "learning.result_weight"
# A run keeps what it has for these, even if the defaults are for another machine or release.
_KEPT = ("network.", "selfplay.precision", "learning.precision", *SIZED, *_RETUNED)


def load_config(
    config: Config | StrPath = "quick", overrides: Mapping[str, Any] | None = None
) -> Config:
    """A shipped config by name, a TOML file or a `Config`, with some keys changed.

    `overrides` has the keys of `--set`, such as `search.simulations`. Where a key takes
    `python:MODULE:NAME`, it also takes the object itself.
    """
    return layered({}, config, overrides)


def layered(
    earlier: Keys, source: Config | StrPath | None, overrides: Mapping[str, Any] | None
) -> Config:
    given, suggested = _read(source) if source else ({}, {})
    asked: Keys = {}
    for layer in (given, typed(overrides or {})):
        if layer.keys() & LIMITS:  # naming one limit lifts the others
            asked |= dict.fromkeys(LIMITS, 0)
        asked |= layer
    if start := (earlier | asked).get("start_from"):
        suggested = {} if start == earlier.get("start_from") else _network_of(start)
    return make_config(earlier | suggested | asked)


def _read(source: Config | StrPath) -> tuple[Keys, Keys]:
    """The keys that the user chose, and the network that `start_from` may overrule.

    A key of `_KEPT` that is merely at its default is in neither.
    """
    if isinstance(source, Config):
        keys, chosen = keys_of(source), set(keys_of(source, only_set=True))
    else:
        keys = read_keys(source)
        chosen = set() if is_shipped(source) else set(keys)
    given: Keys = {}
    suggested: Keys = {}
    for key, value in keys.items():
        if key in chosen or not key.startswith(_KEPT):
            given[key] = value
        elif value != FIELDS[key].default:
            (suggested if key.startswith("network.") else given)[key] = value
    return given, suggested


def _network_of(start_from: Any) -> Keys:
    """Not the user's code that a checkpoint names: that is imported only if the config names it."""
    if not isinstance(start_from, str):
        return {}  # `make_config` will say what is wrong
    network = load_checkpoint(find_checkpoint(start_from), trust=True).design
    unsafe = network.users_code
    keys = {f"network.{key}": value for key, value in network if value not in unsafe}
    if not network.game.is_stackers:
        keys |= {f"game.{key}": value for key, value in network.game if key != "rules"}
    if network.architecture in unsafe:
        del keys["network.arguments"]
    return keys
