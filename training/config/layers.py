"""Builds a config in one pass. Each layer goes over those before it.

A new run has the defaults, a preset or a file, and the overrides. A resumed run has its own
settings, what is new in the preset or file, and the overrides. `training/hardware.py` then fits
the result to the machine.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.network.checkpoint import find_checkpoint, read_checkpoint
from stackers_env.errors import InputError
from stackers_env.io.files import StrPath, read_text
from stackers_env.io.imports import own
from training.config.files import (
    DEFAULTS,
    RUN_MARK,
    Keys,
    is_shipped,
    keys_of,
    make_config,
    read_keys,
    typed,
)
from training.config.schema import LIMITS, Config

Source = Config | StrPath | Mapping[str, Any]

_CHOSEN_FOR = {
    "network.features": ("game.rules", "knowledge"),
    "selfplay.midgame_share": ("game.rules",),
    "monitor.baseline": ("game.rules",),
}
"""A preset's key gives way when an override changes something that it was chosen for."""
_NEED_A_BOARD = "lines", "patterns", "alphabeta"


class Named(NamedTuple):
    """The config that a call names. A run records it, to see later what has changed in it."""

    preset: str | None
    """The name of a shipped config, "" for a file, and otherwise `None`."""
    keys: Keys


UNNAMED = Named(None, {})


class Request(NamedTuple):
    """What a call asks for."""

    named: Named
    overrides: Keys


def load_config(config: Source = "quick", overrides: Mapping[str, Any] | None = None) -> Config:
    """A shipped config by name, a TOML file, a `Config` or a dict of keys, with some keys changed.

    `overrides` has the keys of `--set`, such as `search.simulations`. Where a key takes
    `python:MODULE:NAME`, it also takes the object itself.
    """
    return new_config(request_of(config, overrides))


def request_of(source: Source | None, overrides: Mapping[str, Any] | None) -> Request:
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides should be a dict of keys, not {overrides!r:.40}")
    asked = _with_limits(typed(overrides or {}))
    if source is None or isinstance(source, Mapping):
        return Request(UNNAMED, _with_limits(typed(source or {})) | asked)
    if isinstance(source, Config):
        # Its keys are the caller's own, so only those that could not stand may give way.
        keys = keys_of(source, only_set=True)
        weak = {key for key, value in keys.items() if str(value).startswith(_NEED_A_BOARD)}
        return Request(Named(None, _giving_way(keys, weak & {*_CHOSEN_FOR}, asked)), asked)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a config is a name, a file, a Config or a dict, not {source!r:.40}")
    keys = _with_limits(_keys_in(source))
    if not is_shipped(source):
        return Request(Named("", keys), asked)
    preset = os.fspath(source).lower()
    return Request(Named(preset, _giving_way(keys, {*_CHOSEN_FOR}, asked)), asked)


def new_config(request: Request) -> Config:
    (preset, keys), overrides = request
    if preset:  # what it leaves at the default stays open to be sized
        keys = {key: value for key, value in keys.items() if value != DEFAULTS[key]}
    if start := (keys | overrides).get("start_from"):
        network = _network_of(start, keys | overrides)
        is_weak = preset or (preset is None and "start_from" in overrides)
        keys = keys | network if is_weak else network | keys
    return make_config(keys | overrides)


def continued_config(earlier: Keys, before: Named, request: Request) -> Config:
    """A run's `earlier` settings, with what is new since the config `before` was named."""
    return make_config(earlier | _news(before, request.named) | request.overrides)


def default_folder(config: Source | None) -> Path:
    if isinstance(config, Config | Mapping):
        raise InputError("this config has no name to give its folder: pass run_dir")
    return Path("runs", Path(config or "quick").stem)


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


def _giving_way(keys: Keys, weak: set[str], overrides: Keys) -> Keys:
    """`keys`, without the `weak` ones that were chosen for something that `overrides` change."""
    usual = DEFAULTS | keys
    changes = [k for k, v in overrides.items() if v != usual.get(k)]
    gone = {key for key in weak for change in changes if change.startswith(_CHOSEN_FOR[key])}
    return {key: value for key, value in keys.items() if key not in gone}


def _network_of(start_from: Any, given: Keys) -> Keys:
    """The keys that describe a checkpoint's network and game. Its code still has to be allowed."""
    if not isinstance(start_from, str):
        return {}  # `make_config` will say what is wrong
    network = read_checkpoint(find_checkpoint(start_from)).config
    keys = {f"network.{key}": value for key, value in network}
    # A stranger's checkpoint must not choose the arguments of code that the caller names.
    if str(given.get("network.architecture")).startswith("python:"):
        del keys["network.arguments"]
    game = {} if given.get("game.rules") else network.game.model_dump(exclude_defaults=True)
    return keys | {f"game.{key}": value for key, value in game.items()}


def _news(before: Named, now: Named) -> Keys:
    """The keys of the config named now that differ from those of the one named before."""
    if now.preset and now.preset == before.preset:
        return {}  # only a release changes a preset
    if now.preset and before.preset is None:  # it may be the same one, unless its game is another
        return {key: value for key, value in now.keys.items() if key.startswith("game.")}
    known = DEFAULTS | before.keys if now.preset else before.keys
    news = {key: value for key, value in now.keys.items() if known.get(key) != value}
    # The limits go together, and those of a `Config` always count.
    if (now.keys if now.preset is None else news).keys() & LIMITS:
        news |= {limit: (DEFAULTS | now.keys)[limit] for limit in LIMITS}
    return news
