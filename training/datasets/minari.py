"""A dataset in Minari's own store. Each game gives two episodes of `Stackers-v0`, one a seat."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from stackers_env.errors import InputError, missing_extra
from stackers_env.geometry import STACKERS, Game
from stackers_env.observations import views_of
from training.datasets.trajectories import Trajectory

try:
    import h5py  # noqa: F401
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path
except ImportError:
    raise missing_extra("A Minari dataset", "minari") from None

_INFOS = "is_opening", "policies", "values"


def _episodes(trajectory: Trajectory) -> Iterator[EpisodeBuffer]:
    steps, end = trajectory
    for seat in (0, 1):
        own = steps[seat::2]
        # As in the environment, the end has an observation and an info too.
        rows = np.append(own, np.zeros(1, own.dtype))
        rows["observations"][-1] = views_of([end], [seat], end.game)[0]
        is_last = np.arange(len(own)) == len(own) - 1
        yield EpisodeBuffer(
            observations={"observation": rows["observations"], "action_mask": rows["action_masks"]},
            actions=own["actions"],
            rewards=np.where(is_last, own["outcomes"], 0).astype(np.float32),
            terminations=is_last,
            truncations=np.zeros(len(own), bool),
            infos={name: rows[name] for name in _INFOS if name in (own.dtype.names or ())},
        )


class MinariWriter:
    def __init__(self, dataset_id: str, game: Game, facts: Mapping[str, Any]) -> None:
        try:
            parse_dataset_id(dataset_id)
        except (ValueError, TypeError):
            raise InputError(
                f"{dataset_id!r:.80} is not a Minari id, such as stackers/tactical-v0"
            ) from None
        self.path = Path(get_dataset_path(dataset_id))
        if self.path.exists():
            raise InputError(f"Minari already has {dataset_id}, in {self.path}: give a new version")
        self._id, self._game, self._facts = dataset_id, game, facts

    @cached_property
    def _storage(self) -> Any:
        options: dict[str, Any] = {} if self._game is STACKERS else {"game": self._game}
        env = gymnasium.make("Stackers-v0", dict_observation=True, dtype="int8", **options)
        with warnings.catch_warnings(action="ignore"):  # it asks for an author and a link
            return minari.create_dataset_from_buffers(
                self._id,
                [],
                env,
                algorithm_name=" against ".join(self._facts["agents"]),
                description=f"Games of {self._game}. Episodes 2n and 2n + 1 are game n's seats.",
                jpeg_encoding=False,
            ).storage

    def add(self, trajectories: Sequence[Trajectory]) -> None:
        self._storage.update_episodes(chain.from_iterable(map(_episodes, trajectories)))

    def finish(self) -> None:
        self._storage.update_metadata({"stackers": dict(self._facts)})
