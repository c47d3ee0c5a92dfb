"""A run's self-play games as a NumPy file."""

import io
from pathlib import Path

import numpy as np

from agents.players.spec import is_trusted
from agents.runtime.archive import Arrays
from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame
from stackers_env.io.files import StrPath
from stackers_env.io.imports import allowed, allowing
from stackers_env.io.outputs import claimed, write_output
from training.config import Config
from training.config.files import make_config
from training.learning.games import Games, stored_games
from training.learning.samples import Samples, replayed, sample_dtype
from training.runs.folder import RunFolder
from training.runs.saved_state import under, unpack

NPZ_VERSION = 2  # version 1 has no wins, blocks or openings, and does not say what game a row is of


def _rows(game: AnyGame, samples: Samples) -> Arrays:
    positions = np.ascontiguousarray(samples["position"])
    considered = np.unpackbits(samples["allowed"], axis=1, count=game.actions).view(np.int8)
    is_searched = np.asarray(samples["policy"].any(axis=1))
    policies = np.where(is_searched[:, None], samples["policy"], considered).astype(np.float32)
    return {
        "observations": game.observations(positions, game.observation_dtype),
        # Tactics may have left legal moves out of those allowed.
        "action_masks": game.masks(positions).view(np.int8) if game.has_tactics else considered,
        "policies": policies / policies.sum(axis=1, keepdims=True),
        "values": samples["value"],
        "outcomes": samples["outcome"],
        "actions": np.where(samples["moves_left"], samples["next_moves"][:, 0].astype(int), -1),
        "has_policy": is_searched,
    }


def _rows_of(config: Config, piece: Arrays, first_id: int) -> Arrays:
    game = config.game.load()
    if "policy_parts" not in piece:  # an earlier release kept samples, and not their games
        rows = _rows(game, unpack(under("samples", piece), sample_dtype(game)))
        return rows | dict.fromkeys(("game_ids", "plies"), np.full(len(rows["values"]), -1))
    games, weight = stored_games(game, piece), config.learning.result_weight
    ids, plies, _, samples = replayed(game, games, weight, config.knowledge)
    moves = slice(len(games.moves))  # the last positions come after these
    return _rows(game, samples[moves]) | {"game_ids": first_id + ids[moves], "plies": plies[moves]}


def samples_as_npz(folder: RunFolder) -> bytes:
    if not (saved := folder.states.load()):
        raise InputError(f"{folder.path} is not a run folder with saved self-play data")
    keys = saved.header["config"]
    config = make_config(keys | {"game.rules": allowed(keys.get("game.rules", ""), folder.path)})
    parts, games = [_rows_of(config, Games.joined(config.game.load()).to_arrays(), 0)], 0
    for piece in folder.states.pieces(config):
        parts.append(_rows_of(config, piece, games))
        games = max(games, parts[-1]["game_ids"].max(initial=-1) + 1)
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    np.savez_compressed(file := io.BytesIO(), format_version=NPZ_VERSION, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def export_samples(run: StrPath, path: StrPath, *, trust: bool = False) -> Path:
    """Write every position of the games in a run's replay window, in order, as `.npz`.

    It holds `observations` `[n, 128]`, `action_masks` and `policies` `[n, 16]`, and `values`,
    `outcomes`, `actions`, `has_policy`, `game_ids` and `plies` `[n]`. A run of a game with its own
    `rules` needs `trust` to import them.
    """
    with claimed(path := Path(path).expanduser()), allowing(trust=trust or is_trusted(run)):
        write_output(path, samples_as_npz(RunFolder(Path(run).expanduser())))
    return path
