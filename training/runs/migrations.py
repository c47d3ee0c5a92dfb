"""Reads what earlier releases stored in a run's folder as if this release had written it.

`agents/network/checkpoint.py` does the same for a checkpoint, which agents read without a run.
"""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from agents.runtime.archive import Arrays
from agents.runtime.game_config import GameConfig
from stackers_env.games.boards import board_game
from stackers_env.games.interface import AnyGame

Table = dict[str, Any]


def run_config(keys: Table) -> Table:
    """A run's config lists every key. Before `network.policy`, only Stackers rated cells."""
    keys = {"network.activation": "relu", "learning.optimiser": "adamw"} | keys
    is_another_game = any(keys.get(f"game.{k}", v) != v for k, v in GameConfig())
    if keys.get("game.rules") and "network.policy" not in keys:  # its monitor never played
        keys = keys | {"monitor.baseline": "tactical"}
    return {"network.policy": "actions"} | keys if is_another_game else keys


def overruled(keys: Table) -> Table:
    """What a config file may have asked for in vain, given the `keys` that came of it.

    Other games had no knowledge, whatever their file said.
    """
    return {"knowledge": True} if keys.get("network.policy") == "actions" else {}


_DEFAULTS_OF_VERSION_1 = {
    "network.features": "lines",
    "network.depth": 2,
    "search.considered": 8,
    "learning.learning_rate": 4e-3,
    "learning.result_weight": 0.85,
    "learning.window": 1_000_000,
}


def sweep_setting(keys: Table) -> Table:
    """A plan leaves out the keys that are at their defaults, and version 1 had other defaults."""
    return run_config(_DEFAULTS_OF_VERSION_1 | keys)


def _name_the_losses(header: Table) -> Table:
    progress = dict(header["progress"])
    del progress["monitor_seconds"]  # which the metrics hold too
    progress["losses"] = [{"policy_loss": p, "value_loss": v} for p, v in progress["losses"]]
    return header | {"progress": progress, "checkpoints": []}


def _name_the_policy_and_the_past(header: Table) -> Table:
    published = header["progress"]["iteration"]
    return header | {"config": run_config(header["config"]), "past": [], "published": published}


TRAINER_STATE = {1: _name_the_losses, 2: _name_the_policy_and_the_past}
"""For each earlier version, what turns its header into that of the next."""


def optimiser_outline(arrays: Arrays) -> bytes:
    """Version 1 has only AdamW's moments, named INDEX/NAME, and no outline of them."""
    moments: dict[int, list[Any]] = {}
    for path in arrays:
        index, name = path.split("/")
        moments.setdefault(int(index), []).append([name, {"tensor": path}])
    state = {"dict": [[index, {"dict": pairs}] for index, pairs in moments.items()]}
    return json.dumps({"dict": [["state", state]]}).encode()


def games(fields: Arrays, both_seats: int) -> Arrays:
    """Before version 3, each game had room for its longest, and the learner played both seats."""
    if "policy_parts" in fields:
        return fields
    plies = np.arange(fields["moves"].shape[-1])
    is_played = plies < fields["length"][:, None]
    values = np.where(plies < fields["opening"][:, None], np.nan, fields["value"])
    moves = {"action": fields["moves"], "value": values, "proved": fields["proved"]}
    policies = fields["policy"][is_played]
    return (
        {f"headers/{name}": fields[name] for name in ("length", "opening", "result")}
        | {"headers/seat": np.full(len(is_played), both_seats)}
        | {f"moves/{name}": column[is_played] for name, column in moves.items()}
        | {"policy_places": np.packbits(policies > 0), "policy_parts": policies[policies > 0]}
    )


def samples(fields: Arrays, game: AnyGame, knowledge: bool) -> Arrays:
    """Before version 3 a run kept samples. Stackers stored discs, and other games observations.

    Version 1 does not say how a game went on, and those fields are left at zero.
    """
    names = {"discs": "position", "final_discs": "final_position"}
    names |= {"observation": "position", "final_board": "final_position"}
    new = {names.get(name, name): values for name, values in fields.items()}
    if "legal" not in new:
        return new | {"allowed": np.packbits(game.masks(new["position"], knowledge), axis=1)}
    for name in ("position", "final_position") if game.board else ():
        new[name] = board_game(game.board).from_observations(new[name])
    allowed = np.packbits(new.pop("legal"), axis=1)
    return new | {"allowed": allowed, "next_moves": new["next_moves"].clip(0)}


def metrics_row(row: Table) -> Table:
    """An end of an interval that the games did not bound was stored as the estimate itself."""
    for key in ("rating", "elo"):
        for name, end in ((f"{key}_low", -math.inf), (f"{key}_high", math.inf)):
            if name in row and row[name] == row.get(key):
                row[name] = end
    return row


def with_simulations(rows: Iterable[Table]) -> list[Table]:
    """The first release recorded only their rate, from which this works out the count."""
    filled: list[Table] = [{"seconds": 0, "simulations": 0}]
    for row in rows:
        seconds = row.get("seconds", 0) - filled[-1].get("seconds", 0)
        more = round(seconds * row.get("simulations_per_second", 0))
        filled.append(
            row | {"simulations": row.get("simulations", filled[-1]["simulations"] + more)}
        )
    return filled[1:]
