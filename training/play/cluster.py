"""Self-play on a Ray cluster: weights go out, games come back, and no disk is shared.

Each core of the cluster runs one actor, and each actor always has one request to work on. The
trainer never waits for a particular actor, so slow, lost and new ones need no special handling.
"""

import logging
import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from agents.runtime.machine import code_digest
from stackers_env.errors import InputError, missing_extra
from training.config.schema import Config, LearningSection
from training.learning.games import stored_games
from training.play.children import POLL_SECONDS
from training.play.host import Host, Networks
from training.play.lineup import Lineup
from training.play.probe import with_selfplay_precision
from training.play.worker import Played, combine

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    import ray
    from ray.exceptions import ActorDiedError, RayError, RayTaskError
except ImportError:
    raise missing_extra("--ray", "ray") from None

_CONNECT_SECONDS = 5
_CENSUS_SECONDS = 1.0  # how often to look for new nodes
_PATIENCE_SECONDS = 120  # before saying that no games are arriving
_REQUESTS_PER_ITERATION = 4  # for each actor; more keep the weights fresher but cost round trips


def check_version(trainers_code: str) -> None:
    if (ours := code_digest()) != trainers_code:
        raise InputError(
            f"{socket.gethostname()} has another version ({ours}, not {trainers_code})"
        )


class _Actor(Host):
    """Ray's arrays are read-only, so it copies the networks that it is sent."""

    def __init__(self, config: Config, lineup: Lineup, networks: Networks, code: str) -> None:
        check_version(code)
        config = with_selfplay_precision(config, "cpu", cores=1)
        # Fresh entropy: a worker that replaces a lost one must not play the same games again.
        super().__init__(config, lineup, deepcopy(networks), np.random.default_rng())
        self.warm_up()

    def play_turns(self, networks: Networks | None, turns: int) -> tuple[Any, ...]:
        """Returns a `Played` whose games are arrays, which are smaller to send."""
        if networks:
            self.set_networks(deepcopy(networks))
        games, *counts = combine(self._config.game.load(), [self.play() for _ in range(turns)])
        return games.to_arrays(), *counts


def _check_reachable(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
    except ValueError:
        raise InputError(f"--ray takes HOST:PORT or auto, not {address!r}") from None
    try:
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from None


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that was there before is used, and left open."""
    if ray.is_initialized():
        yield
        return
    _check_reachable(address)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (RuntimeError, ConnectionError) as error:  # as for another Ray or Python version
            reason = " ".join(str(error).split())
            raise InputError(f"cannot join the Ray cluster at {address}: {reason}") from None
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)  # Ray installs its own
        yield
    finally:
        ray.shutdown()


def cluster_cores() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


class Cluster:
    """Stands for all the hosts on a cluster that is connected."""

    def __init__(self, config: Config, lineup: Lineup, networks: Networks) -> None:
        # Workers do not learn, so a user's loss and optimiser need not travel.
        self._config = config.model_copy(update={"learning": LearningSection(), "device": "cpu"})
        self._game, self._lineup = config.game.load(), ray.put(lineup)
        self._actor_class: Any = ray.remote(num_cpus=1)(_Actor)
        self._requests: dict[Any, tuple[Any, Any]] = {}  # the actor, and the networks it was sent
        self._working: set[Any] = set()  # actors that have answered at least once
        self._next_census = 0.0
        self._last_heard = time.perf_counter()
        self.set_networks(networks)

    @property
    def size(self) -> int:
        return len(self._working)

    def set_networks(self, networks: Networks) -> None:
        self._networks = ray.put(networks)

    def warm_up(self) -> None:
        """Return once any worker is ready."""
        while not self.size:
            self.play()

    def play(self, should_stop: Callable[[], bool] = bool) -> Played:
        """The next answer of any actor. It waits only a moment, so it needs no `should_stop`."""
        self._take_census()
        if not self._requests:
            time.sleep(POLL_SECONDS)
            return combine(self._game)
        answered, _ = ray.wait(list(self._requests), timeout=POLL_SECONDS)
        return combine(self._game, [self._receive(request) for request in answered])

    def _take_census(self) -> None:
        """Keep an actor for each core, or as many as were asked for.

        Those that find no core wait, and Ray's autoscaler sees them as demand.
        """
        now = time.perf_counter()
        if now < self._next_census:
            return
        self._next_census = now + _CENSUS_SECONDS
        for _ in range((self._config.workers or cluster_cores() or 1) - len(self._requests)):
            actor = self._actor_class.remote(
                self._config, self._lineup, self._networks, code_digest()
            )
            # It plays nothing yet, as these networks may be stale by the time that it starts.
            self._request(actor, self._networks, turns=0)
        if now - self._last_heard > _PATIENCE_SECONDS:
            self._last_heard = now
            warnings.warn("no games are arriving; has the cluster a free core?", stacklevel=1)

    def _request(self, actor: Any, its_networks: Any, turns: int) -> None:
        newer = None if its_networks is self._networks else self._networks
        self._requests[actor.play_turns.remote(newer, turns)] = actor, self._networks

    def _receive(self, request: Any) -> Played:
        actor, its_networks = self._requests.pop(request)
        try:
            games, *counts = ray.get(request)
        except RayError as error:
            if isinstance(error, RayTaskError) or (
                isinstance(error, ActorDiedError) and error.actor_init_failed
            ):
                raise InputError(
                    "a Ray worker failed. Every node needs this version of Stackers, and any "
                    f"module that the config names: {str(error).strip().splitlines()[-1]}"
                ) from None
            self._working.discard(actor)
            ray.kill(actor)
            return combine(self._game)
        self._working.add(actor)
        self._last_heard = time.perf_counter()
        selfplay, requests = self._config.selfplay, _REQUESTS_PER_ITERATION * self.size
        turns = selfplay.moves_per_iteration // (requests * selfplay.parallel_games)
        self._request(actor, its_networks, max(1, turns))
        return Played(stored_games(self._game, games), *counts)

    def close(self) -> None:
        for actor, _ in self._requests.values():
            ray.kill(actor)
