"""Builds a config in layers: what a run had before, a named config, and overrides."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.network.checkpoint import find_checkpoint, read_checkpoint
from stackers_env.errors import InputError
from stackers_env.files import StrPath, read_text
from stackers_env.imports import own
from training.config.files import (
    FIELDS,
    RUN_MARK,
    Keys,
    is_shipped,
    keys_of,
    make_config,
    read_keys,
    typed,
)
from training.config.schema import LIMITS, Config, Request

_FOR_A_BOARD = "selfplay.midgame_share", "monitor.baseline"
_OF_THE_NETWORK = "network.", "game.", "knowledge", "start_from"
_EARLIER_NETWORKS = "start_from", "learning.teacher"

Source = Config | StrPath | Mapping[str, Any]


def load_config(config: Source = "quick", overrides: Mapping[str, Any] | None = None) -> Config:
    """A shipped config by name, a TOML file, a `Config` or a dict of keys, with some keys changed.

    `overrides` has the keys of `--set`, such as `search.simulations`. Where a key takes
    `python:MODULE:NAME`, it also takes the object itself.
    """
    return new_config(request_of(config, overrides))


def default_folder(config: Source | None) -> Path:
    if isinstance(config, Config | Mapping):
        raise InputError("this config has no name to give its folder: pass run_dir")
    return Path("runs", Path(config or "quick").stem)


def request_of(source: Source | None, overrides: Mapping[str, Any] | None) -> Request:
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides should be a dict of keys, not {overrides!r:.40}")
    name, keys, asked = "", {}, {}
    if isinstance(source, Config):
        request, current = source.request, keys_of(source, only_set=True)
        name, keys = request.shipped, request.keys
        made = keys_of(new_config(request), only_set=True) if keys else {}
        asked = {k: v for k, v in current.items() if k in request.overrides or made.get(k) != v}
    elif isinstance(source, Mapping):
        asked = _with_limits(typed(source))
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source).lower() if is_shipped(source) else ""
        keys = _with_limits(_keys_in(source))
    elif source is not None:
        raise InputError(f"a config is a name, a file, a Config or a dict, not {source!r:.40}")
    asked |= _with_limits(typed(overrides or {}))
    if name and (asked.get("knowledge") is False or asked.get("game.rules")):
        # A shipped config only suggests its features, and these runs can have none.
        keys = {key: value for key, value in keys.items() if key != "network.features"}
    if name and asked.get("game.rules"):  # nor can they start in the middle, or play alpha-beta
        keys = {key: value for key, value in keys.items() if key not in _FOR_A_BOARD}
    return Request(name, keys, asked)


def named_by(source: Source | None, overrides: Mapping[str, Any] | None) -> list[Any]:
    """The settings that a caller gives, for `allowing`."""
    request = request_of(source, overrides)
    return [*request.overrides.values(), *request.keys.values()]


def _keys_in(source: StrPath) -> Keys:
    """A config file is the caller's own, unless it is the one that a run saved."""
    keys, path = read_keys(source), Path(source).expanduser()
    is_saved = path.name == "config.toml" and (
        any(path.parent.glob("state/trainer-*")) or RUN_MARK in read_text(path)
    )
    return keys if is_saved else {key: own(value) for key, value in keys.items()}


def _with_limits(keys: Keys) -> Keys:
    """Naming one limit lifts the others."""
    return dict.fromkeys(LIMITS, 0) | keys if keys.keys() & LIMITS else keys


def new_config(request: Request) -> Config:
    """A shipped config only suggests its network, and leaves its defaults open to be sized."""
    keys = request.keys
    if request.shipped:
        keys = {key: value for key, value in keys.items() if value != FIELDS[key].default}
        if _changes_the_network(keys, request.overrides):
            keys = {key: value for key, value in keys.items() if key not in _EARLIER_NETWORKS}
    if start := (keys | request.overrides).get("start_from"):
        keys = keys | _network_of(start) if request.shipped else _network_of(start) | keys
    return make_config(keys | request.overrides, request)


def _changes_the_network(keys: Keys, overrides: Keys) -> bool:
    usual = {key: field.default for key, field in FIELDS.items()} | keys
    return any(k.startswith(_OF_THE_NETWORK) and v != usual.get(k) for k, v in overrides.items())


def continued_config(earlier: Keys, before: Request | None, request: Request) -> Config:
    """A run's `earlier` settings, with what the user has changed since the request `before`."""
    before = before or Request(request.shipped)  # an older release did not record it
    remembered = request if request.keys else before
    overrides = before.overrides | request.overrides
    keys = earlier | _news(before, request) | request.overrides
    return make_config(keys, Request(remembered.shipped, remembered.keys, overrides))


def _news(before: Request, request: Request) -> Keys:
    """The keys of the named config that differ from those of the config named last time."""
    if request.shipped and request.shipped == before.shipped:
        # Only a release changes a shipped config. Another game shows that it was not this one.
        return {key: value for key, value in request.keys.items() if key.startswith("game.")}
    defaults = {key: field.default for key, field in FIELDS.items()} if request.shipped else {}
    known = defaults | before.keys
    news = {key: value for key, value in request.keys.items() if known.get(key) != value}
    return news | {limit: request.keys[limit] for limit in LIMITS if news.keys() & LIMITS}


def _network_of(start_from: Any) -> Keys:
    """Not the user's code that a checkpoint names: that is imported only if the config names it."""
    if not isinstance(start_from, str):
        return {}  # `make_config` will say what is wrong
    network = read_checkpoint(find_checkpoint(start_from)).config
    unsafe = network.users_code
    keys = {f"network.{key}": value for key, value in network if value not in unsafe}
    is_code = str(network.game) in unsafe
    game = {} if is_code else network.game.model_dump(exclude_defaults=True)
    keys |= {f"game.{key}": value for key, value in game.items()}
    if network.architecture in unsafe:
        del keys["network.arguments"]
    return keys
