"""One sitting of a run: set it up or resume it, train, and stop cleanly on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from agents.network.checkpoint import Checkpoint, find_checkpoint, read_checkpoint
from agents.runtime.commands import STOP_SIGNALS
from stackers_env.errors import InputError
from training.allocation import fitted
from training.callbacks.base import Callback, watching
from training.callbacks.monitor import Monitor
from training.callbacks.tensorboard import TensorBoard
from training.config import Config
from training.config.files import changed, make_config
from training.learning.learner import Learner
from training.play.selfplay import SelfPlay
from training.reports.report import write_report
from training.runs.folder import RunFolder
from training.runs.resume import MACHINES_KEYS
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
    checkpoint = read_checkpoint(find_checkpoint(config.start_from))
    if (game := checkpoint.config.game) != config.game:
        raise InputError(f"start_from = {config.start_from!r} plays {game}, not {config.game}")
    for key, value in checkpoint.config:
        if getattr(config.network, key) != value:
            raise InputError(f"start_from = {config.start_from!r} needs network.{key} = {value!r}")
    return checkpoint


@contextmanager
def _cluster(address: str | None) -> Iterator[int | None]:
    """Gives the cluster's cores, if there is one."""
    if not address:
        yield None
        return
    from training.play.cluster import cluster_cores, connected  # which needs an extra

    with connected(address):
        yield cluster_cores()


def run_session(
    config: Config,
    folder: RunFolder,
    store: StateStore,
    saved: Snapshot | None,
    callbacks: Sequence[Callable[[Run], object]],
    ray_address: str | None,
) -> Run:
    start = _starting_checkpoint(config) if config.start_from and not saved else None
    with ExitStack() as stack:
        here = fitted(config, stack.enter_context(_cluster(ray_address)))
        # The run's own config leaves these two open, so that it can resume on another machine.
        config = changed(here, {key: getattr(config, key) for key in MACHINES_KEYS})
        learner = Learner(here)
        learner.warm_up()
        if start:
            learner.start_from(start.weights)
        selfplay = stack.enter_context(SelfPlay(here, learner.weights(), ray_address))
        state = TrainingState(config, folder, store, selfplay, learner)
        if saved:
            state.restore(saved)
        # A finished run trains nothing more, so its file keeps the settings that it trained with.
        is_over = saved and state.progress.is_finished(config)
        folder.write_config(make_config(saved.header["config"]) if saved and is_over else config)
        folder.roll_back(state.progress.iteration)

        run = LiveRun(folder, config, here.device, state.progress, state.checkpoint())
        stack.enter_context(closing(run))
        # The monitor comes first, so that the others see its figures.
        monitor = Monitor(config)
        callbacks = [monitor, *callbacks, TensorBoard()]
        with _signals_deferred(run.interrupt), ExitStack() as watchers:
            for callback in callbacks:
                if isinstance(callback, Callback):
                    watchers.enter_context(watching(callback, run))
            Trainer(state, run, callbacks).train()
            del state  # its replay window would otherwise add to the memory that the plots take
            if figures := monitor.last_figures(run):
                with run.amending(figures):
                    for callback in callbacks[1:] if run.progress.iteration else ():
                        callback(run)
            if run.is_finished and run.metrics:
                write_report(run)
    return run
