"""A host holds one worker and its evaluators: in the trainer, in a process, or on a Ray node."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from agents.network.config import NetworkConfig
from agents.network.evaluators import make_evaluator
from agents.network.int8.sparse import Int8Network, compile_network
from agents.runtime.archive import Arrays
from agents.runtime.commands import STOP_SIGNALS
from training.config.files import changed
from training.config.schema import Config
from training.learning.games import Games
from training.play.children import POLL_SECONDS, new_process, serve
from training.play.lineup import Lineup
from training.play.worker import Played, Worker, combine


@dataclass
class Networks:
    """The learner's weights and, if `past` is an opponent, its past self's."""

    config: NetworkConfig
    weights: list[Arrays]

    @cached_property
    def in_int8(self) -> list[Int8Network]:
        """Compiled once, for all the hosts in a process."""
        return [compile_network(self.config, weights) for weights in self.weights]


class WorkerState(NamedTuple):
    games: Games
    generator: dict[str, Any]


class Host:
    """It plays on `config.device`, unless in int8."""

    def __init__(
        self, config: Config, lineup: Lineup, networks: Networks, rng: np.random.Generator
    ) -> None:
        self._config, self._lineup = config, lineup
        self._worker = Worker(config, rng, lineup)
        self._evaluators: list[Any] = []
        self.set_networks(networks)

    def set_networks(self, networks: Networks) -> None:
        precision, device = self._config.selfplay.precision, self._config.device
        if precision != "int8":
            self._evaluators = [
                make_evaluator(networks.config, weights, precision, device)
                for weights in networks.weights
            ]
        elif self._evaluators:  # their memos are large, so they are used again
            pairs = zip(self._evaluators, networks.in_int8, strict=True)
            self._evaluators = [old.with_weights_of(new) for old, new in pairs]
        else:
            self._evaluators = [network.copy() for network in networks.in_int8]

    def warm_up(self) -> None:
        """Call each kernel once, so that compiling is not counted as training time."""
        tiny = changed(self._config, {"selfplay.parallel_games": 4, "search.simulations": 1})
        Worker(tiny, np.random.default_rng(0), self._lineup).play_move(self._evaluators)

    def play(self, should_stop: Callable[[], bool] = bool) -> Played:
        """Make one move in each of the worker's games, or none if told to stop."""
        return self._worker.play_move(self._evaluators, should_stop)

    def state(self) -> WorkerState:
        return WorkerState(self._worker.games, self._worker.generator)

    def restore(self, state: WorkerState) -> None:
        self._worker.take_over(state.games)
        self._worker.generator = state.generator


class ProcessHost:
    """Stands for a `Host` in another process, for rules or a search that hold the GIL.

    The worker's state comes back after each move, so a run can be saved while the process is busy.
    """

    _state: WorkerState

    def __init__(
        self,
        process: ProcessPoolExecutor,
        config: Config,
        lineup: Lineup,
        networks: Networks,
        rng: np.random.Generator,
    ) -> None:
        self._process, self._game = process, config.game.load()
        self._calls: list[Future[Any]] = []  # that have been sent, and not yet waited for
        self._send(_add_host, config, lineup, networks, rng)
        self._send(_call_host, "warm_up")

    def set_networks(self, networks: Networks) -> None:
        self._send(_call_host, "set_networks", networks)

    def warm_up(self) -> None:
        """The process began this by itself, so that all of them compile at once."""
        self._send(_call_host, "state")
        self._state = self._last_answer()

    def play(self, should_stop: Callable[[], bool] = bool) -> Played:
        self._send(_play)
        if answer := self._last_answer(should_stop):
            played, self._state = answer
            return Played(*played)
        self.restore(self._state)  # the process will finish the move, and must then undo it
        return combine(self._game)

    def state(self) -> WorkerState:
        return self._state

    def restore(self, state: WorkerState) -> None:
        self._state = state
        self._send(_call_host, "restore", state)

    def _send(self, function: Callable[..., object], *arguments: object) -> None:
        with _death_explained():
            self._calls.append(self._process.submit(function, id(self), *arguments))

    def _last_answer(self, should_stop: Callable[[], bool] = bool) -> Any:
        """Waits for every call, and raises the first error. Gives `None` if told to stop."""
        while wait(self._calls, POLL_SECONDS).not_done:
            if should_stop():
                return None
        calls, self._calls = self._calls, []
        with _death_explained():
            return [call.result() for call in calls][-1]


@contextmanager
def _death_explained() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        reason = str(error.__cause__ or error).strip(' \n"').splitlines()[-1]
        raise OSError(f"a self-play process died. The last save is untouched: {reason}") from None


@contextmanager
def hosting_process() -> Iterator[ProcessPoolExecutor]:
    process = new_process()
    try:
        process.submit(_start, os.getpid())
        yield process
    finally:
        process.shutdown(kill_workers=True)


# The rest runs in a hosting process. It has several hosts if a run resumes with fewer workers.
_hosts: dict[int, Host] = {}


def _start(trainer: int) -> None:
    """Only the trainer answers signals, and the process ends when the trainer does."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    serve(trainer, lambda: os._exit(1))


def _add_host(key: int, *arguments: Any) -> None:
    _hosts[key] = Host(*arguments)


def _call_host(key: int, method: str, *arguments: Any) -> Any:
    return getattr(_hosts[key], method)(*arguments)


def _play(key: int) -> tuple[Played, WorkerState]:
    return _hosts[key].play(), _hosts[key].state()
