"""The AlphaZero loop: play, store, learn, publish the weights.

In each iteration the workers play with fixed weights, while the learner works through the samples
of the iterations before. Neither sees the other until the iteration ends, so it makes no
difference where an iteration is interrupted, and the state can be saved at any pause.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

from training.learning.samples import samples_from
from training.play.pool import Budget
from training.play.worker import combine
from training.runs.metrics import Row
from training.runs.run import LiveRun, Run
from training.state import TrainingState


class Trainer:
    def __init__(
        self, state: TrainingState, run: LiveRun, callbacks: Sequence[Callable[[Run], object]]
    ) -> None:
        self._state, self._run, self._callbacks = state, run, callbacks

    def train(self) -> None:
        """Run until the end, or until the run is told to stop."""
        state, run, progress = self._state, self._run, self._state.progress
        if run.is_finished:
            return
        progress.start_clocks()
        state.save()
        while not run.is_finished and not run.is_stopping:
            budget = Budget(state.moves_owed, state.next_pause(), lambda: run.is_stopping)
            played = state.pool.play(budget, meanwhile=partial(self._learn, budget))
            state.played = combine([state.played, played], played.games.dtype)
            progress.read_clocks()
            if state.iteration_is_complete:
                self._end_iteration()
            if state.save_is_due:
                state.save()
        state.save()

    def _learn(self, budget: Budget) -> None:
        state, config, progress = self._state, self._state.config, self._state.progress
        while len(progress.losses) < progress.steps_owed and not budget.should_stop():
            progress.losses.append(
                state.learner.step(state.draw_batch(), progress.share_done(config))
            )
            if time.perf_counter() >= budget.until:
                break

    def _end_iteration(self) -> None:
        state, progress = self._state, self._state.progress
        weight, knowledge = state.config.learning.result_weight, state.config.knowledge
        samples = samples_from(state.game, state.played.games, weight, knowledge)
        state.replay.add(samples)
        progress.games += len(state.played.games)
        progress.simulations += state.played.simulations
        row = None
        if progress.losses:  # the very first games have no learning beside them, and no number
            progress.iteration += 1
            state.playing = state.learner.weights()
            state.pool.set_weights(state.playing)
            row = state.metrics()
        state.begin_iteration(len(samples))
        if row:
            self._tell_callbacks(row)

    def _tell_callbacks(self, row: Row) -> None:
        state = self._state
        if state.progress.iteration.bit_count() == 1:  # the network changes fastest early on
            state.save_checkpoint()
        try:
            with self._run.recording(row, state.checkpoint()):
                for callback in self._callbacks:
                    callback(self._run)
        except BaseException:
            state.save()
            raise
        state.progress.read_clocks()
        state.progress.started_at = state.progress.seconds
