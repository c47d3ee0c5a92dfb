"""Self-play on a Ray cluster: weights go out, games come back, and no disk is shared.

Each core of the cluster runs one actor, and each actor always has one request to work on. The
trainer never waits for a particular actor, so slow, lost and new ones need no special handling.
"""

import logging
import math
import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from agents.runtime.archive import Arrays
from agents.search.evaluator import Evaluator
from stackers_env.errors import InputError, missing_extra
from training.config.schema import Config, LearningSection
from training.learning.games import stored_games
from training.play.code import playing_code
from training.play.lineup import Lineup
from training.play.pool import Budget, Jobs, evaluators_for, result_of, warm_up
from training.play.probe import with_selfplay_precision
from training.play.worker import Played, Worker, combine
from training.runs.saved_state import Snapshot

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    import ray
    from ray.exceptions import ActorDiedError, RayError, RayTaskError
except ImportError:
    raise missing_extra("--ray", "ray") from None

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.1
_CENSUS_SECONDS = 1.0  # how often to look for new nodes
_PATIENCE_SECONDS = 120  # before saying that no games are arriving
_REQUESTS_PER_ITERATION = 4  # for each actor; more keep the weights fresher but cost round trips


def check_version(trainers_code: str, module: str = __name__) -> None:
    if (ours := playing_code(module)) != trainers_code:
        raise InputError(
            f"{socket.gethostname()} has another version ({ours}, not {trainers_code})"
        )


class _RemoteWorker:
    def __init__(self, config: Config, lineup: Lineup, trainers_code: str) -> None:
        check_version(trainers_code)
        self._config, self._lineup = with_selfplay_precision(config, "cpu", cores=1), lineup
        # Fresh entropy: a worker that replaces a lost one must not play the same games again.
        self._worker = Worker(config, np.random.default_rng(), lineup)
        self._evaluators: list[Evaluator] = []

    def play(self, networks: Sequence[Arrays] | None, turns: int) -> tuple[Any, ...]:
        """`Played`, with its games as arrays. With no turns, it only compiles."""
        if networks is not None:
            networks = deepcopy(networks)  # Ray's arrays are read-only
            [self._evaluators] = evaluators_for(self._config, networks, "cpu", [self._evaluators])
        if not turns:
            warm_up(self._config, self._lineup, self._evaluators)
        parts = [self._worker.play_move(self._evaluators) for _ in range(turns)]
        games, *counts = combine(self._config.game.load(), parts)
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


class RayPool:
    def __init__(self, config: Config, lineup: Lineup, address: str) -> None:
        self.waited, self._jobs = 0.0, Jobs()
        self._connection = ExitStack()
        self._connection.enter_context(connected(address))
        self._code, self._game = playing_code(__name__), config.game.load()
        self._lineup = ray.put(lineup)
        # Workers do not learn, so a user's loss and optimiser need not travel.
        self._config = config.model_copy(update={"learning": LearningSection()})
        self._actor_class: Any = ray.remote(num_cpus=1)(_RemoteWorker)
        self._collector = ThreadPoolExecutor(1)
        self._weights: Any = None
        self._requests: dict[Any, tuple[Any, Any]] = {}  # the actor, and the weights it was sent
        self._working: set[Any] = set()  # actors that have answered at least once
        self._next_census = 0.0
        self._last_heard = time.perf_counter()
        self._is_closing = False

    @property
    def size(self) -> int:
        return len(self._working)

    def set_weights(self, networks: Sequence[Arrays]) -> None:
        self._weights = ray.put(networks)

    def warm_up(self) -> None:
        self._collect(Budget(1, math.inf, lambda: self.size > 0))

    def start(self, budget: Budget) -> None:
        self._jobs = Jobs([self._collector.submit(self._collect, budget)])

    def finish(self) -> Played:
        self.waited += self._jobs.idle_seconds
        return Played(*result_of(self._jobs.futures[0]))

    def _collect(self, budget: Budget) -> Played:
        parts: list[Played] = []
        moves = 0
        while moves < budget.moves and time.perf_counter() < budget.until:
            if budget.should_stop() or self._is_closing:
                break
            self._take_census()
            if not self._requests:
                time.sleep(_POLL_SECONDS)
                continue
            for request in ray.wait(list(self._requests), timeout=_POLL_SECONDS)[0]:
                parts.append(self._receive(request))
                moves += parts[-1].moves
        return combine(self._game, parts)

    def _take_census(self) -> None:
        """Keep an actor for each core, or as many as were asked for.

        Those that find no core wait, and Ray's autoscaler sees them as demand.
        """
        now = time.perf_counter()
        if now < self._next_census:
            return
        self._next_census = now + _CENSUS_SECONDS
        for _ in range((self._config.workers or cluster_cores() or 1) - len(self._requests)):
            # It may be long in starting, and these weights stale by then, so it plays nothing yet.
            actor = self._actor_class.remote(self._config, self._lineup, self._code)
            self._request(actor, None, turns=0)
        if now - self._last_heard > _PATIENCE_SECONDS:
            self._last_heard = now
            warnings.warn("no games are arriving; has the cluster a free core?", stacklevel=1)

    def _request(self, actor: Any, its_weights: Any, turns: int) -> None:
        request = actor.play.remote(None if its_weights is self._weights else self._weights, turns)
        self._requests[request] = actor, self._weights

    def _receive(self, request: Any) -> Played:
        actor, its_weights = self._requests.pop(request)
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
        self._request(actor, its_weights, max(1, turns))
        return Played(stored_games(self._game, games), *counts)

    def state(self) -> Snapshot:
        """Games in progress stay on the nodes: they are seconds of work."""
        return Snapshot({}, {"generators": []})

    def restore(self, snapshot: Snapshot) -> None:
        """Remote workers begin new games."""

    def close(self) -> None:
        self._is_closing = True
        self._collector.shutdown()
        for actor, _ in self._requests.values():
            ray.kill(actor)
        self._connection.close()
