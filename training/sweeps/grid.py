"""Turns a grid into a plan, and checks it against the plan that a folder already has."""

import csv
import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from stackers_env.errors import InputError, printable
from training.config import Config
from training.config.files import Keys, changed, flatten, keys_of, make_config, parse_overrides
from training.config.layers import Named, Request, Source, continued_config, new_config, request_of
from training.config.schema import LIMITS
from training.config.sizing import SIZED, sized
from training.evaluation.entrants import whole_number
from training.runs.migrations import overruled
from training.runs.progress import Progress
from training.runs.resume import MACHINES_KEYS
from training.runs.saved_state import Snapshot
from training.runs.sweep_folder import Plan

Grid = Mapping[str, Iterable[Any]]
Variants = Mapping[str, Mapping[str, Any]]

MOST_RUNS = 10_000
_POINTS = 5  # ratings along each run, so that even short ones give a curve
_MAY_CHANGE = (*LIMITS, *MACHINES_KEYS, "saving.")


def parse_grid(axes: Iterable[str]) -> dict[str, list[Any]]:
    """`KEY=A,B,C` texts. A value with a comma of its own goes in double quotes."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, text = (part.strip() for part in axis.partition("="))
        values = [
            value.strip()
            for row in csv.reader(text.splitlines(), skipinitialspace=True)
            for value in row
        ]
        if not values:
            raise InputError(f"--grid takes KEY=VALUE,VALUE..., not {axis!r}")
        for value in values:
            [(name, parsed)] = parse_overrides([f"{key}={value}"]).items()
            grid.setdefault(name, []).append(parsed)
    return grid


def _axis(key: str, values: Iterable[Any]) -> list[tuple[str, Keys]]:
    """Each value's name, and the keys that it sets."""
    [key] = flatten({key: None})
    if key == "seed":
        raise InputError("give the seeds as `seeds`, not in the grid")
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"the grid needs a list of values for {key}, not {values!r:.40}")
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [(f"{key}={getattr(value, '__name__', value)}", {key: value}) for value in plain]


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, MOST_RUNS)))
    listed = [whole_number("a seed", seed, 0, 2**63 - 1) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f"seeds should be a count, or a list without repeats, not {listed}")
    return listed


def _config(source: Source, overrides: Keys, own: Keys, earlier: Keys | None) -> Config:
    """A run gets one core unless it asks for more, as then it repeats exactly.

    As when a run resumes, a setting that the sweep has keeps the keys that nothing names now.
    """
    if own.keys() & LIMITS:  # naming one limit lifts the others
        overrides = {key: value for key, value in overrides.items() if key not in LIMITS}
    keys = overrides | own
    if "seed" in keys:
        raise InputError("give the seeds as `seeds`, not as a setting")
    request = request_of(keys.pop("config", source), keys)
    config = new_config(request)
    if earlier and make_config(earlier).game == config.game:
        now, (preset, named) = keys_of(config), request.named
        in_force = Named(preset, {k: value for k, value in named.items() if now.get(k) == value})
        kept = {key: value for key, value in earlier.items() if not key.startswith(_MAY_CHANGE)}
        fresh = {k: v for k, v in keys_of(config, True).items() if k.startswith(_MAY_CHANGE)}
        before = Named("", overruled(earlier))
        config = continued_config(kept | fresh, before, Request(in_force, request.overrides))
    has_points = "monitor.points" in keys or config.monitor.points > 1
    points = config.monitor.points if has_points else _POINTS
    return changed(config, {"workers": config.workers or 1, "monitor.points": points})


def make_plan(
    config: Source,
    grid: Grid,
    variants: Variants,
    seeds: int | Iterable[int],
    overrides: Mapping[str, Any],
    earlier: Plan | None = None,
) -> Plan:
    """Every setting is checked now, before anything trains."""
    axes = [[(str(name), flatten(keys)) for name, keys in variants.items()]] if variants else []
    axes += [_axis(key, values) for key, values in grid.items()]
    listed = _seeds(seeds)
    if not 0 < (runs := len(listed) * math.prod(map(len, axes))) <= MOST_RUNS:
        raise InputError(f"a sweep has from 1 to {MOST_RUNS:,} runs, not {runs:,}")
    settings = {}
    for point in product(*axes):
        name = printable(", ".join(name for name, _ in point)) or "default"
        if name in settings:
            raise InputError(f"the sweep has {name} twice")
        own = {key: value for _, keys in point for key, value in keys.items()}
        before = earlier.settings.get(name) if earlier else None
        settings[name] = keys_of(_config(config, flatten(overrides), own, before), only_set=True)
    return Plan(seeds=listed, settings=settings)


def rebudgeted(earlier: Plan, seeds: int | Iterable[int], overrides: Mapping[str, Any]) -> Plan:
    """The settings that a sweep already has, with other seeds or limits."""
    configs = {name: keys_of(make_config(keys)) for name, keys in earlier.settings.items()}
    asked = request_of(None, overrides).overrides
    for key, value in asked.items():
        values = [keys.get(key) for keys in configs.values()]
        is_compared = any(v != values[0] for v in values) or any(f"{key}=" in n for n in configs)
        if is_compared and any(each != value for each in values):
            raise InputError(f"its settings are told apart by {key}, which cannot be set for all")
    settings = {
        name: keys_of(make_config(keys | asked), only_set=True) if asked else keys
        for name, keys in earlier.settings.items()
    }
    return Plan(seeds=_seeds(seeds), settings=settings)


def continued(earlier: Plan, plan: Plan) -> Plan:
    """A sweep may gain settings, seeds and budget. Anything else would mix unlike runs."""
    missing = [f"seed {seed}" for seed in earlier.seeds if seed not in plan.seeds]
    if missing := missing + [name for name in earlier.settings if name not in plan.settings]:
        raise InputError(f"it has {missing[0]}, and this sweep does not")
    for name, keys in earlier.settings.items():
        now = plan.settings[name]
        unsized = {key: value for key, value in now.items() if key not in SIZED}
        _check_alike(keys_of(make_config(keys)), unsized, "its")
        # Sizing loads the rules, and only this call's own name for them may run.
        before = make_config(keys | {"game.rules": now.get("game.rules", "")})
        _check_alike(keys_of(sized(before, before.workers or 1)), now, "its")
    return Plan(seeds=plan.seeds, settings=earlier.settings | plan.settings)


def _check_alike(before: Keys, now: Keys, whose: str) -> None:
    for key, value in now.items():
        if not key.startswith(_MAY_CHANGE) and before[key] != value:
            raise InputError(f"{whose} {key} is {before[key]!r}, not {value!r}")


def check_run(name: object, saved: Snapshot, config: Config) -> None:
    """A run that has started must be the one that its row of the table says it is."""
    before, now = keys_of(make_config(saved.header["config"])), keys_of(config)
    planned = {k: v for k, v in keys_of(config, only_set=True).items() if v != "auto"}
    _check_alike(before, planned, f"in {name},")
    is_no_smaller = all(not now[limit] or now[limit] >= before[limit] > 0 for limit in LIMITS)
    if not is_no_smaller and Progress(**saved.header["progress"]).is_finished(config):
        raise InputError(f"{name} has already trained past this budget")
