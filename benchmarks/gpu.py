"""Checks every path that can use a GPU against the processor, and times both.

Without a GPU it checks the processor's own precisions. It exits with 1 if any check fails.
"""

import math
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from agents.network.evaluators import make_evaluator
from agents.runtime.archive import Arrays
from agents.runtime.commands import run
from agents.runtime.torch_state import thread_count_kept
from agents.search.evaluator import evaluate_all
from benchmarks.timing import rate
from stackers_env.errors import InputError
from training import Config, Learner, ReplayBuffer, SelfPlay, fit_config, train
from training.learning.batch import Batch
from training.learning.learner import learning_threads
from training.play.probe import playing_device, torch_precisions

Keys = dict[str, Any]

CASES: dict[str, Keys] = {
    "default": {},
    "python": {"game.rules": "python:examples.tictactoe:TicTacToe"},
    "resnet": {"network.architecture": "resnet", "network.width": 32, "network.depth": 3},
    "large": {"network.features": "lines", "network.width": 1024, "network.depth": 2},
}
# A GPU's float32 convolutions round to 10 bits, and bfloat16 has 7.
TOLERANCES = {"float32": 0.03, "bfloat16": 0.2, "int8": 0.2}
LAST_START = 400  # seconds, after which no check begins, so that all end in eight minutes


def fitted(keys: Keys, device: str, learning: str = "float32", playing: str = "auto") -> Config:
    precisions = {"learning.precision": learning, "selfplay.precision": playing}
    return fit_config("quick", keys | precisions | {"device": device})


def checked_error(found: list[Any], expected: list[Any], precision: str) -> str:
    """The distance between two lists of arrays, relative to the size of the expected."""
    ours, theirs = (np.concatenate([a.ravel() for a in arrays]) for arrays in (found, expected))
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    if not error <= TOLERANCES[precision]:
        raise ArithmeticError(f"it differs from the processor's float32 by {error:.1%}")
    return f"error {error:.2%}"


class Case:
    """A network that has learned a little on the processor, and a batch from real games."""

    def __init__(self, keys: Keys, seconds: float) -> None:
        self._keys, self._seconds = keys | {"search.simulations": 16}, seconds
        self.config = fitted(self._keys, "cpu", playing="float32")
        self._batch = self._real_batch()
        learner = Learner(self.config)
        for _ in range(5):
            learner.step(self._batch)
        self._weights = learner.weights()
        self._gradients = self._first_gradients(Learner(self.config))

    def _real_batch(self) -> Batch:
        keys = {key: value for key, value in self._keys.items() if key.startswith("game.")}
        config = fit_config("smoke", keys | {"device": "cpu", "workers": 1})
        replay = ReplayBuffer(config)
        with SelfPlay(config, Learner(config).weights()) as selfplay:
            while not len(replay):
                selfplay.start()
                replay.add(selfplay.finish().games)
        return replay.sample(fitted(self._keys, "cpu").learning.batch_size)

    def _first_gradients(self, learner: Learner) -> list[Any]:
        """After one step, Adam's moments hold them."""
        learner.start_from(self._weights)
        learner.step(self._batch)
        state: Arrays = learner.state()
        return [
            array
            for name, array in state.items()
            if name.startswith("optimiser/") and array.ndim and array.dtype.kind == "f"
        ]

    def learn(self, device: str, precision: str) -> str:
        config = fitted(self._keys, device, learning=precision)
        learner = Learner(config)

        def step() -> int:
            learner.step(self._batch)
            return len(self._batch.positions)

        with thread_count_kept():
            torch.set_num_threads(learning_threads(config).torch)
            error = checked_error(self._first_gradients(learner), self._gradients, precision)
            return f"{rate(step, self._seconds):,.0f} samples a second, {error}"

    def play(self, device: str, precision: str) -> str:
        error = checked_error(
            self._evaluated(device, precision), self._evaluated("cpu", "float32"), precision
        )
        config = fitted(self._keys, device, playing=precision)
        with SelfPlay(config, self._weights) as selfplay:
            start = time.perf_counter()
            selfplay.start(sys.maxsize, until=start + self._seconds)
            speed = selfplay.finish().simulations / (time.perf_counter() - start)
        return f"{speed:,.0f} simulations a second, {config.workers} workers, {error}"

    def _evaluated(self, device: str, precision: str) -> list[Any]:
        evaluator = make_evaluator(self.config.network, self._weights, precision, device)
        allowed = self._batch.allowed
        logits, values = evaluate_all(evaluator, self._batch.positions, allowed.shape[1])
        return [logits[allowed], values]

    def choose(self) -> str:
        config = fit_config("quick", self._keys)
        return (
            f"learns on {config.device} in {config.learning.precision}, "
            f"plays in {config.selfplay.precision} with {config.workers} workers"
        )

    def move_a_run(self, device: str) -> str:
        """Train on the device, resume on the processor, and resume on the device."""
        keys = self._keys | {"workers": 1, "monitor.games": 0, "search.simulations": 2}
        keys |= {"selfplay.parallel_games": 8, "selfplay.moves_per_iteration": 256}
        with TemporaryDirectory() as folder:
            for iterations, place in enumerate([device, "cpu", device], 1):
                more = {"device": place, "iterations": iterations}
                rows = train("quick", folder, overrides=keys | more).metrics
        if len(rows) != 3 or not all(math.isfinite(row["policy_loss"]) for row in rows):
            raise ArithmeticError(f"its metrics are {rows}")
        return "resumes on the processor and back"

    def checks(self, device: str) -> Iterator[tuple[str, Callable[[], str]]]:
        for place in dict.fromkeys(["cpu", device]):
            for precision in torch_precisions(place):
                yield f"learn {place} {precision}", partial(self.learn, place, precision)
        if self.config.network.is_compilable:
            yield "play cpu int8", partial(self.play, "cpu", "int8")
        for place in dict.fromkeys(["cpu", playing_device(device)]):
            for precision in torch_precisions(place):
                yield f"play {place} {precision}", partial(self.play, place, precision)
        yield "auto", self.choose
        yield f"train {device}", partial(self.move_a_run, device)


def first_gpu() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def main(device: str = "", seconds: float = 2, only: str = ",".join(CASES)) -> None:
    """DEVICE is by default the first GPU. Each timing takes SECONDS."""
    if unknown := set(only.split(",")) - CASES.keys():
        raise InputError(f"--only takes {', '.join(CASES)}, not {', '.join(sorted(unknown))}")
    device, start = device or first_gpu(), time.perf_counter()
    fitted({}, device)  # which refuses a device that is not there
    model = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"{model}, torch {torch.__version__}")
    failures = 0
    for name in only.split(","):
        if time.perf_counter() - start > LAST_START:
            print(f"\n{name}: not run, for lack of time. Use --only {name}")
            continue
        print(f"\n{name}")
        for title, check in Case(CASES[name], seconds).checks(device):
            try:
                has_time = time.perf_counter() - start < LAST_START
                result = check() if has_time else f"not run, for lack of time. Use --only {name}"
            except Exception as error:  # one visit to a GPU should show every fault
                traceback.print_exc()
                result, failures = f"FAILED: {error}", failures + 1
            print(f"  {title:<22}{result}", flush=True)
    print(f"\n{failures} failed, in {time.perf_counter() - start:.0f} seconds")
    if failures:
        sys.exit(1)


if __name__ == "__main__":
    run(main)
