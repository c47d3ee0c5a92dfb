"""A run's self-play positions as a NumPy file."""

import io
from pathlib import Path

import numpy as np

from agents.runtime.imports import require_trust
from stackers_env.errors import InputError
from stackers_env.files import StrPath
from stackers_env.outputs import claimed, npz_with, write_atomically
from training.config.files import make_config
from training.learning.samples import sample_dtype
from training.runs.folder import RunFolder
from training.runs.saved_state import StateStore

NPZ_VERSION = 1

_SAMPLES = npz_with(
    "an export of positions", "format_version", "policies", "outcomes", without="game_ids"
)


def samples_as_npz(folder: RunFolder, trust: bool = False) -> bytes:
    store = StateStore(folder.state_folder)
    if not (saved := store.load()):
        raise InputError(f"{folder.path} is not a run folder with saved self-play data")
    config = make_config(saved.header["config"])
    require_trust(folder.path, [config.game.rules], trust)
    game = config.game.load()
    dtype = sample_dtype(game)
    pieces = [piece for _, piece in store.samples(dtype, game, config.knowledge)]
    samples = np.concatenate([np.zeros(0, dtype), *pieces], dtype=dtype)
    positions = np.ascontiguousarray(samples["position"])
    if game.board:  # where tactics may have left legal moves out of those allowed
        masks = game.masks(positions).view(np.int8)
        observations = game.observations(positions, "i1")
    else:
        masks = np.unpackbits(samples["allowed"], axis=1, count=game.actions).view(np.int8)
        observations = game.observations(positions)
    # Where every move is proved to lose, the search prefers none.
    has_preference = samples["policy"].any(axis=1, keepdims=True)
    policies = np.where(has_preference, samples["policy"], masks).astype(np.float32)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        format_version=NPZ_VERSION,
        observations=observations,
        action_masks=masks,
        policies=policies / policies.sum(axis=1, keepdims=True),
        values=samples["value"],
        outcomes=samples["outcome"],
    )
    return file.getvalue()


def export_samples(run: StrPath, path: StrPath, *, trust: bool = False) -> Path:
    """Write a run's replay window as `.npz`.

    It holds `observations` `[n, 128]`, `action_masks` and `policies` `[n, 16]`, and `values` and
    `outcomes` `[n]`. A run of a game with its own `rules` needs `trust` to import them.
    """
    is_trusted = trust or getattr(run, "trust", False)  # as a `Run` may be
    with claimed(path := Path(path).expanduser(), _SAMPLES):
        write_atomically(path, samples_as_npz(RunFolder(Path(run).expanduser()), is_trusted))
    return path
