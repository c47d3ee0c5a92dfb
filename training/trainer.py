"""The AlphaZero loop: play, store, learn, publish the weights.

In each iteration the workers play with fixed weights, while the learner works through the samples
of the iterations before. Neither sees the other until the iteration ends, so it makes no
difference where an iteration is interrupted, and the state can be saved at any pause.
"""

import time
from collections.abc import Callable, Sequence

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
        selfplay, replay, learner = state.selfplay, state.replay, state.learner
        if run.is_finished:
            return
        progress.start_clocks()
        state.save()
        while not run.is_finished and not run.is_stopping:
            pause = state.next_pause()
            selfplay.start(state.moves_owed, pause, lambda: run.is_stopping)
            while state.steps_owed and not run.is_stopping:
                state.note_step(learner.step(replay.sample(), progress.share_done(run.config)))
                if time.perf_counter() >= pause:
                    break
            state.note_games(selfplay.finish())

            if state.iteration_is_complete:
                replay.add(state.played.games)
                if progress.losses:  # the very first games have no learning beside them
                    selfplay.publish(learner.weights())
                self._end_iteration()
            if state.save_is_due:
                state.save()
        state.save()

    def _end_iteration(self) -> None:
        state = self._state
        if not (row := state.end_iteration()):
            return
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
