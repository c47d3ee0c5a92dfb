"""A run's self-play positions as a NumPy file."""

import io
from pathlib import Path

import numpy as np

from stackers_env.compiled.observed import unpack
from stackers_env.compiled.rules import peg_masks
from stackers_env.errors import InputError
from stackers_env.files import StrPath, check_writable, write_atomically
from training.learning.targets import SAMPLE
from training.runs.folder import RunFolder
from training.runs.saved_state import StateStore

NPZ_VERSION = 1


def samples_as_npz(folder: RunFolder) -> bytes:
    store = StateStore(folder.state_folder)
    if not store.load():
        raise InputError(f"{folder.path} is not a run folder with saved self-play data")
    pieces = [np.zeros(0, SAMPLE), *(piece for _, piece in store.samples(SAMPLE))]
    samples = np.concatenate(pieces, dtype=SAMPLE)
    discs = np.ascontiguousarray(samples["discs"])
    masks = peg_masks(discs, sensible=False).view(np.int8)
    # Where every move is proved to lose, the search prefers none.
    has_preference = samples["policy"].any(axis=1, keepdims=True)
    policies = np.where(has_preference, samples["policy"], masks).astype(np.float32)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        format_version=NPZ_VERSION,
        observations=unpack(discs).view(np.int8),
        action_masks=masks,
        policies=policies / policies.sum(axis=1, keepdims=True),
        values=samples["value"],
        outcomes=samples["outcome"],
    )
    return file.getvalue()


def export_samples(run: StrPath, path: StrPath) -> Path:
    """Write a run's replay window as `.npz`.

    It holds `observations` `[n, 128]`, `action_masks` and `policies` `[n, 16]`, and `values` and
    `outcomes` `[n]`.
    """
    check_writable(path := Path(path).expanduser())
    write_atomically(path, samples_as_npz(RunFolder(Path(run).expanduser())))
    return path
