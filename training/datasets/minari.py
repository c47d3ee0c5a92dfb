"""A dataset in Minari's own store. Each seat of a game is an episode of `Stackers-v0`."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from stackers_env.errors import InputError, missing_extra
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame
from stackers_env.io.locks import locked_name
from stackers_env.io.outputs import (
    UNFINISHED_SUFFIX,
    move_into_place,
    naming_errors,
    unfinished_marks,
)
from training.datasets.trajectories import Trajectory

try:
    import h5py  # noqa: F401
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import gen_dataset_id, parse_dataset_id
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path
except ImportError:
    raise missing_extra("A Minari dataset", "minari") from None

FORMAT_VERSION = 2  # version 1 has dictionaries of int8, which TorchRL and d3rlpy cannot load

_INFOS = "is_opening", "policies", "values"
_HDF5_BYTES_A_GAME = 2**16  # an upper bound on HDF5's indexes, which are most of the file


def _dtype_of(game: AnyGame) -> str:
    return np.dtype(game.observation_dtype).name.replace("int8", "uint8")  # TorchRL knows no int8


def _episodes(trajectory: Trajectory) -> Iterator[EpisodeBuffer]:
    steps, end = trajectory
    for seat in (0, 1):
        own = steps[steps["seats"] == seat]
        if not len(own):  # the game ended before this player's turn, and an episode needs a step
            continue
        # As in the environment, the end has an observation and an info too.
        rows = np.append(own, np.zeros(1, own.dtype))
        if (last_seen := end.observation(seat)) is not None:
            rows["observations"][-1] = last_seen
        is_last = np.arange(len(own)) == len(own) - 1
        infos = {name: rows[name] for name in _INFOS if name in (own.dtype.names or ())}
        yield EpisodeBuffer(
            observations=rows["observations"].astype(_dtype_of(end.game)),
            actions=own["actions"],
            rewards=np.where(is_last, own["outcomes"], 0).astype(np.float32),
            terminations=is_last,
            truncations=np.zeros(len(own), bool),
            infos={"action_mask": rows["action_masks"], **infos},
        )


@contextmanager
def minari_writer(
    dataset_id: str, game: AnyGame, facts: Mapping[str, Any]
) -> Iterator["_MinariWriter"]:
    """The dataset grows in a hidden folder, which Minari neither lists nor loads."""
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(
            f"{dataset_id!r:.80} is not a Minari id, such as stackers/tactical-v0"
        ) from None
    path = Path(get_dataset_path(dataset_id))
    draft = path.with_name(f".{path.name}{UNFINISHED_SUFFIX}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked_name(path):
        if os.path.lexists(path):
            raise InputError(f"Minari already has {dataset_id}, in {path}: give a new version")
        shutil.rmtree(draft, ignore_errors=True)  # what a killed writer left
        try:
            draft.mkdir()
            with naming_errors(path):
                writer = _MinariWriter(dataset_id, draft, game, facts)
            yield writer
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class _MinariWriter:
    def __init__(
        self, dataset_id: str, draft: Path, game: AnyGame, facts: Mapping[str, Any]
    ) -> None:
        self._id, self._draft = dataset_id, draft
        self.path = Path(get_dataset_path(dataset_id))
        # Minari stores the options as JSON, so the game goes by its name.
        options: dict[str, Any] = {} if game is STACKERS else {"game": str(game)}
        # d3rlpy needs a time limit. No game reaches this one.
        env = gymnasium.make(
            "Stackers-v0", max_episode_steps=game.most_moves + 1, dtype=_dtype_of(game), **options
        )
        self._storage = MinariStorage.new(
            draft / "data", env.observation_space, env.action_space, env.spec, jpeg_encoding=False
        )
        self._storage.update_metadata(
            {
                "minari_version": minari.__version__,
                "algorithm_name": " against ".join(facts["agents"]),
                "description": f"Games of {game}. Each has an episode for each seat that moved.",
                "stackers": {"format_version": FORMAT_VERSION, **facts},
            }
        )
        self._file, self._is_whole = draft / "data" / "main_data.hdf5", True

    def add(self, trajectories: Sequence[Trajectory]) -> None:
        self._require_room([_HDF5_BYTES_A_GAME + 2 * game.steps.nbytes for game in trajectories])
        self._is_whole = False
        self._storage.update_episodes(chain.from_iterable(map(_episodes, trajectories)))
        self._is_whole = True

    def _require_room(self, sizes: Sequence[int]) -> None:
        """Write so many zeros and remove them, because a write that fails inside HDF5 crashes."""
        length = self._file.stat().st_size
        try:
            with self._file.open("ab") as file:
                file.writelines(map(bytes, sizes))
        finally:
            os.truncate(self._file, length)

    def finish(self, is_complete: bool) -> Path:
        if not self._is_whole:
            raise InputError(f"a write to {self._id} failed half way")
        namespace, name, version = parse_dataset_id(self._id)
        ids = (gen_dataset_id(namespace, f"{name}-{mark}", version) for mark in unfinished_marks())
        free = (other for other in ids if not os.path.lexists(get_dataset_path(other)))
        dataset_id = self._id if is_complete else next(free)
        self._storage.update_metadata({"dataset_id": dataset_id})
        for path in self._storage.data_path.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        move_into_place(self._draft, path := Path(get_dataset_path(dataset_id)))
        return path
