"""A simulation of large machines: how busy their cores would be, at the sizes that a run picks.

`SelfPlay` schedules stand-ins. Each sleeps for as long as the real work took here, and holds the
real GIL for its measured share. That leaves out what cores do to each other's caches and memory.
Needs two cores and the `bench` extra.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import NamedTuple
from unittest import mock

import numpy as np
import torch

from agents.network.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.runtime.commands import run
from benchmarks.gil import shares_held
from benchmarks.timing import rate
from training import Config, Learner, ReplayBuffer, SelfPlay, load_config
from training.config.files import changed
from training.config.sizing import learner_threads, sized
from training.play.worker import Played, Worker, combine


class Costs(NamedTuple):
    turns: list[float]  # seconds, for one move in all of a worker's games
    gil_share: float
    samples_a_move: float
    storing_a_move: float
    step: float  # seconds on one thread
    serial_step: float  # the part of that which threads cannot share


def work(seconds: float, with_gil: float, slices: int) -> None:
    for _ in range(slices):
        end = time.thread_time() + with_gil / slices
        while time.thread_time() < end:  # the clock's calls keep the GIL
            pass
        time.sleep((seconds - with_gil) / slices)


def measure(config: Config, network: str, checkpoint: Checkpoint) -> Costs:
    evaluator, rng = make_evaluator(checkpoint.config, checkpoint.weights), np.random.default_rng(0)
    quick, worker = Worker(changed(config, {"search.simulations": 16}), rng), Worker(config, rng)
    game = config.game.load()
    played = combine(game, [quick.play_move([evaluator]) for _ in range(200)][100:])
    worker.take_over(quick.games)  # which are now at every stage
    turns = []
    for _ in range(10):
        start = time.perf_counter()
        worker.play_move([evaluator])
        turns.append(time.perf_counter() - start)

    replay = ReplayBuffer(config)

    def store() -> int:
        replay.add(played.games)
        return played.moves

    def step(learner: Learner) -> int:
        learner.step(replay.sample(), 0.5)
        return 1

    samples_a_move, seconds = len(replay.add(played.games)) / played.moves, []
    for threads in (1, 2):
        with mock.patch("training.learning.learner.learner_threads", return_value=threads):
            learner = Learner(config)
        learner.start_from(checkpoint.weights)
        step(learner)
        seconds.append(1 / rate(partial(step, learner), 2))
    serial = min(max(0, 2 * seconds[1] - seconds[0]), seconds[0])  # by Amdahl's law
    gil_share = sum(shares_held(network, config.search.simulations, 4).values())
    return Costs(turns[2:], gil_share, samples_a_move, 1 / rate(store, 0.5), seconds[0], serial)


class StandIn:
    def __init__(self, costs: Costs, config: Config, *_: object) -> None:
        self.games = range(config.selfplay.parallel_games)
        self._nothing = combine(config.game.load())
        self._costs, self._calls = costs, 4 + config.search.simulations // 64

    def play_move(self, evaluators: object, should_stop: Callable[[], bool] = bool) -> Played:
        seconds = random.choice(self._costs.turns)
        work(seconds, seconds * self._costs.gil_share, self._calls)
        return self._nothing._replace(moves=len(self.games))


def simulate(
    config: Config, workers: int, costs: Costs, checkpoint: Checkpoint, span: float
) -> str:

    threads, moves = learner_threads(workers), config.selfplay.moves_per_iteration
    steps = moves * costs.samples_a_move * config.learning.reuse / config.learning.batch_size
    step = costs.serial_step + (costs.step - costs.serial_step) / threads

    def learn() -> None:
        for _ in range(round(steps)):
            work(step, costs.serial_step, 4)  # as if all of its serial part held the GIL

    with (
        mock.patch("training.play.host.Worker", partial(StandIn, costs)),
        mock.patch("training.learning.learner.usable_cores", return_value=workers),
        SelfPlay(changed(config, {"workers": workers}), checkpoint.weights) as selfplay,
    ):
        start, iterations = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < span:
            selfplay.start(moves)
            learn()
            selfplay.finish()
            work(moves * costs.storing_a_move, 0, 1)
            selfplay.publish(checkpoint.weights)
            iterations += 1
    playing = moves / config.selfplay.parallel_games * fmean(costs.turns)
    busy = iterations * (playing + steps * step * threads) / (seconds * workers)
    return f"{busy:>6.0%}{selfplay.waited / seconds:>9.0%}"


def main(network: str = "runs/quick", cores: str = "2,16,64,256", seconds: float = 10) -> None:
    """NETWORK is a checkpoint or run folder."""
    torch.set_num_threads(1)
    checkpoint = load_checkpoint(find_checkpoint(network))
    keys = {f"network.{key}": value for key, value in checkpoint.config}
    keys["selfplay.precision"] = "int8"
    print("Simulated\ncores  sims  batch  reuse  iteration    GIL  busy  waiting")
    for workers in map(int, cores.split(",")):
        config = sized(load_config("quick", keys), workers)
        costs, learning = measure(config, network, checkpoint), config.learning
        print(
            f"{workers:>5}{config.search.simulations:>6}{learning.batch_size:>7}{learning.reuse:>7}"
            f"{config.selfplay.moves_per_iteration:>11,}{costs.gil_share:>7.1%}"
            + simulate(config, workers, costs, checkpoint, seconds),
            flush=True,
        )


if __name__ == "__main__":
    run(main)
