"""One sitting of a run: set up or resume it, train, and stop cleanly on a signal."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import torch

from agents.cores import usable_cores
from agents.network.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from training.config import Config
from training.display import Display, say
from training.events import event_writer
from training.games import GAME, SAMPLE, samples_from
from training.hardware import check_memory, choose_precisions, find_device
from training.pool import LocalPool, Pool
from training.replay import make_batch
from training.run_folder import Row, RunFolder
from training.saved_state import Snapshot, StateStore
from training.trainer import Trainer
from training.worker import Worker


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are only noted, so that the trainer stops where it can save."""
    caught: list[int] = []
    before = {
        number: signal.signal(number, lambda received, _: caught.append(received))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _starting_checkpoint(config: Config) -> Checkpoint:
    # Trusting is safe: nothing is imported unless the config names the very same network.
    checkpoint = load_checkpoint(find_checkpoint(config.start_from), trust=True)
    for key, value in checkpoint.design:
        if getattr(config.network, key) != value:
            raise ValueError(f"start_from = {config.start_from!r} needs network.{key} = {value!r}")
    return checkpoint


def _open_pool(config: Config, device: str, threads: int, ray_address: str | None) -> Pool:
    if ray_address:
        from training.cluster import RayPool

        torch.set_num_threads(threads)
        return RayPool(config, ray_address)
    # Workers that call torch would each start as many threads as the learner has.
    learners_share = max(1, threads // 2) if config.selfplay.precision == "int8" else 1
    torch.set_num_threads(learners_share)
    return LocalPool(config, threads, learners_share, device)


def _compile(trainer: Trainer, device: str) -> None:
    """Call each kernel once, so that compiling is not counted as training time."""
    config = trainer.config
    tiny = config.model_copy(
        update={
            "selfplay": config.selfplay.model_copy(update={"parallel_games": 1}),
            "search": config.search.model_copy(update={"simulations": 1}),
        }
    )
    weights, precision = trainer.learner.weights(), config.selfplay.precision
    evaluator = make_evaluator(config.network, weights, precision, device)
    Worker(tiny, np.random.default_rng(0)).play_move(evaluator, lambda: False)
    samples_from(np.zeros(0, GAME), config.learning.result_weight, config.knowledge)
    make_batch(np.zeros(1, SAMPLE), np.zeros(1, np.int64), config.knowledge)
    trainer.warm_up()


def train(
    config: Config,
    folder: RunFolder,
    store: StateStore,
    saved: Snapshot | None,
    ray_address: str | None,
) -> int:
    """Returns the exit status."""
    device = find_device(config.device)
    threads = usable_cores() if ray_address else config.workers or usable_cores()
    check_memory(config, threads)
    start = _starting_checkpoint(config) if config.start_from and not saved else None

    say("Compiling the search. The first time on a machine, this takes about a minute.")
    torch.set_num_threads(1)
    config = choose_precisions(config, device)
    with closing(_open_pool(config, device, threads, ray_address)) as pool:
        trainer = Trainer(config, folder, store, pool, device)
        if saved:
            trainer.restore(saved)
        elif start:
            trainer.start_from(start)
        _compile(trainer, device)
        folder.write_config(config)
        folder.roll_back(trainer.progress.iteration)
        return _train_and_tell(trainer, folder, device, resumed=saved is not None)


def _train_and_tell(trainer: Trainer, folder: RunFolder, device: str, resumed: bool) -> int:
    config, progress = trainer.config, trainer.progress
    if trainer.is_finished:
        say(f"{folder.path} is already finished. Raise --minutes or --iterations to extend it.")
    else:
        action = f"Resuming after iteration {progress.iteration}" if resumed else "Training"
        say(
            f"{action} in {folder.path}, on {device}: self-play in {config.selfplay.precision}, "
            f"learning in {config.learning.precision}."
        )
    display = Display(config, progress.seconds)
    with _caught_signals() as caught, event_writer(folder, progress.iteration) as write_events:

        def show(row: Row) -> None:
            display.update(row)
            write_events(row)

        with display.shown():
            checkpoint = trainer.train(lambda: bool(caught), show)
    say(f"Checkpoint: {checkpoint}")
    if caught:
        say("Stopped and saved. The same command resumes the run.")
        return 128 + caught[0]

    if folder.read_metrics():
        from training.report import write_report

        say(f"Report: {write_report([folder.path], folder.path / 'report')}")
    run = shlex.quote(str(folder.path))
    trust = ",trust=on" if config.network.users_code else ""
    say(f"Next:\n  stackers evaluate {run},sims=800{trust} alphabeta,depth=6")
    say(f"  stackers play {run}{trust}")
    return 0
