"""Upgrades what earlier releases stored in a run's folder, as each file is opened.

`agents/network/checkpoint.py` does the same for a checkpoint, which agents read without a run.
"""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from agents.runtime.archive import Arrays
from agents.runtime.game_config import GameConfig
from training.config import Config
from training.config.schema import PRECISIONS

Table = dict[str, Any]

_BOTH_SEATS = 2  # as version 3 stores it
_ALL_TIE = 2**16 - 1
_DEFAULTS_OF_VERSION_1 = {
    "network.features": "lines",
    "network.depth": 2,
    "search.considered": 8,
    "learning.learning_rate": 4e-3,
    "learning.result_weight": 0.85,
    "learning.window": 1_000_000,
}


_BEFORE_GROWTH = {
    "network.value_width": 0,
    "learning.value_weight": 1.0,
    "growth.at": 0.0,
    "growth.depth": 0,
}
_DEFAULTS_OF_VERSION_2 = {"network.width": 192, "learning.weight_decay": 0.05} | _BEFORE_GROWTH


def run_config(keys: Table) -> Table:
    """A run's config lists every key. Before `network.policy`, only Stackers rated cells."""
    keys = {"network.activation": "relu", "learning.optimiser": "adamw"} | _BEFORE_GROWTH | keys
    is_another_game = any(keys.get(f"game.{k}", v) != v for k, v in GameConfig())
    if keys.get("game.rules") and "network.policy" not in keys:  # its monitor never played
        keys = keys | {"monitor.baseline": "tactical"}
    return {"network.policy": "actions"} | keys if is_another_game else keys


def overruled(keys: Table) -> Table:
    """Other games once trained without knowledge, though their config file asked for it.

    Counting that key as already asked for lets the same file still resume such a run.
    """
    return {"knowledge": True} if keys.get("network.policy") == "actions" else {}


def sweep_setting(keys: Table, version: int) -> Table:
    """A plan leaves out the keys that nobody set, and earlier releases had other defaults."""
    if version == 1:
        return run_config(_DEFAULTS_OF_VERSION_2 | _DEFAULTS_OF_VERSION_1 | keys)
    if version == 2:
        before_windows = {"network.features": "patterns"} if keys.get("game.levels") == 1 else {}
        return _DEFAULTS_OF_VERSION_2 | before_windows | keys
    return keys


def _name_the_losses(header: Table) -> Table:
    progress = dict(header["progress"])
    del progress["monitor_seconds"]  # which the metrics hold too
    progress["losses"] = [{"policy_loss": p, "value_loss": v} for p, v in progress["losses"]]
    return header | {"progress": progress, "checkpoints": []}


def _name_the_policy_and_the_past(header: Table) -> Table:
    published = header["progress"]["iteration"]
    return header | {"config": run_config(header["config"]), "past": [], "published": published}


def _split_the_request(header: Table) -> Table:
    """Version 3 may hold all that was asked for. Earlier ones do not say which config was named."""
    request = header.get("request", {"keys": {}, "overrides": {}})
    asked = request["keys"] | request["overrides"]
    named = [request["shipped"], request["keys"]] if request["keys"] else None
    return header | {
        "named": named or [None, overruled(header["config"])],
        "automatic": [key for key in PRECISIONS if key not in asked or asked[key] == "auto"],
    }


TRAINER_HEADERS = {1: _name_the_losses, 2: _name_the_policy_and_the_past, 3: _split_the_request}
"""For each earlier version, what turns its header into that of the next."""


def trainer_state(
    arrays: Arrays, header: Table, read_metrics: Callable[[], list[Table]]
) -> tuple[Arrays, Table]:
    """What the header alone cannot upgrade: the arrays, and counts that were not kept."""
    progress = dict(header["progress"])
    if "simulations" not in progress:
        rows = read_metrics()[: progress["iteration"]]
        progress["simulations"] = rows[-1]["simulations"] if rows else 0
    if "evaluations" not in progress:
        progress["evaluations"] = progress["simulations"]
        steps = int(arrays["learner/steps"][0])
        progress["trained"] = steps * header["config"]["learning.batch_size"]
    for name in [name for name in arrays if name.endswith("/opening") and "headers/" not in name]:
        arrays = _upgraded(arrays, name.removesuffix("opening"), _games)
    if "learner/optimiser/outline" not in arrays:
        arrays = _upgraded(arrays, "learner/optimiser/", _with_outline)
    counts = np.append(arrays["learner/steps"], 0)[:2]  # the second is when the network grew
    keys = header["config"]  # they keep their order, by which a cut `config.toml` is known
    config = keys | {key: value for key, value in _BEFORE_GROWTH.items() if key not in keys}
    return arrays | {"learner/steps": counts}, header | {"progress": progress, "config": config}


def replay_piece(arrays: Arrays, config: Config) -> Arrays:
    """Before version 3, a piece of the replay window held samples, and not their games."""
    if "policy_parts" in arrays:
        return arrays
    return _upgraded(arrays, "samples/", lambda fields: _samples(fields, config))


def _upgraded(arrays: Arrays, prefix: str, upgrade: Callable[[Arrays], Arrays]) -> Arrays:
    """With `upgrade` applied to those whose names begin with `prefix`."""
    part = {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
    rest = {name: array for name, array in arrays.items() if not name.startswith(prefix)}
    return rest | {prefix + name: array for name, array in upgrade(part).items()}


def _with_outline(arrays: Arrays) -> Arrays:
    """Version 1 has only AdamW's moments, named INDEX/NAME, and no outline of them."""
    moments: dict[int, list[Any]] = {}
    for path in arrays:
        index, name = path.split("/")
        moments.setdefault(int(index), []).append([name, {"tensor": path}])
    state = {"dict": [[index, {"dict": pairs}] for index, pairs in moments.items()]}
    text = json.dumps({"dict": [["state", state]]})
    return arrays | {"outline": np.frombuffer(text.encode(), np.uint8)}


def _games(fields: Arrays) -> Arrays:
    """Before version 3, each game had room for its longest, and the learner played both seats."""
    plies = np.arange(fields["moves"].shape[-1])
    is_played = plies < fields["length"][:, None]
    values = np.where(plies < fields["opening"][:, None], np.nan, fields["value"])
    moves = {"action": fields["moves"], "value": values, "proved": fields["proved"]}
    policies = fields["policy"][is_played]
    return (
        {f"headers/{name}": fields[name] for name in ("length", "opening", "result")}
        | {"headers/seat": np.full(len(is_played), _BOTH_SEATS)}
        | {f"moves/{name}": column[is_played] for name, column in moves.items()}
        | {"policy_places": np.packbits(policies > 0), "policy_parts": policies[policies > 0]}
    )


def _samples(fields: Arrays, config: Config) -> Arrays:
    """Stackers stored discs, and other games observations.

    Version 1 does not say how a game went on, and those fields are left at zero.
    """
    game = config.game.load()
    names = {"discs": "position", "final_discs": "final_position"}
    names |= {"observation": "position", "final_board": "final_position"}
    new = {names.get(name, name): values for name, values in fields.items()}
    is_tie = (new["outcome"] == 0) | (new.pop("proved_tie", 0) > 0) | (new["value"] == 0)
    new["tie"] = _ALL_TIE * is_tie
    if "legal" not in new:
        return new | {"allowed": np.packbits(game.masks(new["position"], config.knowledge), axis=1)}
    for name in ("position", "final_position") if game.is_observable else ():
        new[name] = game.from_observations(new[name])
    allowed = np.packbits(new.pop("legal"), axis=1)
    return new | {"allowed": allowed, "next_moves": new["next_moves"].clip(0)}


def metrics(rows: list[Table]) -> list[Table]:
    """An end of an interval that the games did not bound was stored as the estimate itself."""
    for row in rows:
        for key in ("rating", "elo"):
            for name, end in ((f"{key}_low", -math.inf), (f"{key}_high", math.inf)):
                if name in row and row[name] == row.get(key):
                    row[name] = end
    return _with_simulations(rows)


def _with_simulations(rows: Iterable[Table]) -> list[Table]:
    """The first release recorded only their rate, from which this works out the count."""
    filled: list[Table] = [{"seconds": 0, "simulations": 0}]
    for row in rows:
        seconds = row.get("seconds", 0) - filled[-1].get("seconds", 0)
        more = round(seconds * row.get("simulations_per_second", 0))
        filled.append(
            row | {"simulations": row.get("simulations", filled[-1]["simulations"] + more)}
        )
    return filled[1:]
