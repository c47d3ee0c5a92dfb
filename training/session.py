"""One sitting of a run: set it up or resume it, train, and stop cleanly on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import torch

from agents._support.commands import STOP_SIGNALS
from agents._support.machine import usable_cores
from agents._support.torch_state import thread_count_kept
from agents.network.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from stackers_env.errors import InputError
from training.callbacks.base import Callback, watching
from training.callbacks.monitor import Monitor
from training.callbacks.tensorboard import TensorBoard
from training.config import Config
from training.hardware import check_memory, choose_precisions, find_device
from training.judging.report import write_report
from training.learning.replay import make_batch
from training.learning.targets import GAME, SAMPLE, samples_from
from training.play.pool import LocalPool, Pool
from training.play.worker import Worker
from training.runs.folder import RunFolder
from training.runs.run import LiveRun, Run
from training.runs.saved_state import Snapshot, StateStore
from training.state import TrainingState
from training.trainer import Trainer

_PATIENCE_SECONDS = 3  # after which a second Ctrl-C acts at once, for a callback that hangs


@contextmanager
def _signals_deferred(stop: Callable[[], None]) -> Iterator[None]:
    """A signal only calls `stop`, so that the trainer can save. Afterwards it is sent again."""
    caught: list[tuple[int, float]] = []

    def note(number: int, _frame: object) -> None:
        caught.append((number, time.perf_counter()))
        stop()
        if number == signal.SIGINT and caught[-1][1] - caught[0][1] > _PATIENCE_SECONDS:
            caught.clear()
            raise KeyboardInterrupt

    with ExitStack() as restore:
        for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                restore.callback(signal.signal, number, signal.signal(number, note))
        yield
    if caught:
        signal.raise_signal(caught[0][0])


def _starting_checkpoint(config: Config) -> Checkpoint:
    # Trusting is safe: nothing is imported unless the config names the very same network.
    checkpoint = load_checkpoint(find_checkpoint(config.start_from), trust=True)
    for key, value in checkpoint.design:
        if getattr(config.network, key) != value:
            raise InputError(f"start_from = {config.start_from!r} needs network.{key} = {value!r}")
    return checkpoint


def _open_pool(config: Config, device: str, threads: int, ray_address: str | None) -> Pool:
    if ray_address:
        from training.play.cluster import RayPool

        torch.set_num_threads(threads)
        return RayPool(config, ray_address)
    # Workers that call torch would each start as many threads as the learner has.
    learners_share = max(1, threads // 2) if config.selfplay.precision == "int8" else 1
    torch.set_num_threads(min(learners_share, usable_cores()))
    return LocalPool(config, threads, learners_share, device)


def _compile(state: TrainingState, device: str) -> None:
    """Call each kernel once, so that compiling is not counted as training time."""
    config = state.config
    tiny = config.model_copy(
        update={
            "selfplay": config.selfplay.model_copy(update={"parallel_games": 1}),
            "search": config.search.model_copy(update={"simulations": 1}),
        }
    )
    evaluator = make_evaluator(config.network, state.playing, config.selfplay.precision, device)
    Worker(tiny, np.random.default_rng(0)).play_move(evaluator, lambda: False)
    samples_from(np.zeros(0, GAME), config.learning.result_weight, config.knowledge)
    state.learner.warm_up(make_batch(np.zeros(2, SAMPLE), np.zeros(2, np.int64), config.knowledge))


def run_session(
    config: Config,
    folder: RunFolder,
    store: StateStore,
    saved: Snapshot | None,
    callbacks: Sequence[Callable[[Run], object]],
    ray_address: str | None,
) -> Run:
    device = find_device(config.device)
    threads = usable_cores() if ray_address else config.workers or usable_cores()
    check_memory(config, threads)
    start = _starting_checkpoint(config) if config.start_from and not saved else None

    with ExitStack() as stack:
        stack.enter_context(thread_count_kept())
        torch.set_num_threads(1)
        config = choose_precisions(config, device)
        pool = stack.enter_context(closing(_open_pool(config, device, threads, ray_address)))
        state = TrainingState(config, folder, store, pool, device)
        if saved:
            state.restore(saved)
        elif start:
            state.start_from(start)
        _compile(state, device)
        folder.write_config(config)
        folder.roll_back(state.progress.iteration)

        run = LiveRun(folder, config, device, state.progress, state.checkpoint())
        stack.enter_context(closing(run))
        # The monitor comes first, so that the others see its figures.
        callbacks = [Monitor(config), *callbacks, TensorBoard()]
        with _signals_deferred(run.stop), ExitStack() as watchers:
            for callback in callbacks:
                if isinstance(callback, Callback):
                    watchers.enter_context(watching(callback, run))
            Trainer(state, run, callbacks).train()
            if run.is_finished and run.metrics:
                write_report(run)
    return run
