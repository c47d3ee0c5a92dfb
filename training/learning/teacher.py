"""Distillation: another network's outputs, blended into the targets of self-play."""

import numpy as np
from numpy.typing import NDArray

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import evaluate_all
from agents.search.plain import softmax
from stackers_env.errors import InputError
from stackers_env.games.interface import Floats
from stackers_env.io.imports import allowing
from training.config import Config
from training.learning.batch import Batch
from training.learning.samples import outcome_of


class Teacher:
    """Its targets are free of the noise of a game's result, and cost one evaluation each."""

    def __init__(self, config: Config) -> None:
        name, self._share = config.learning.teacher, config.learning.teacher_share
        with allowing(config.users_code):
            checkpoint = load_checkpoint(find_checkpoint(name))
        if (game := checkpoint.config.game) != config.game:
            raise InputError(f"learning.teacher = {name!r} plays {game}, not {config.game}")
        self._evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
        self._game = config.game.load()
        self._has_gaps = self._game.has_tactics and checkpoint.knowledge and not config.knowledge

    def blend(self, batch: Batch) -> Batch:
        positions = batch.packed(self._game)
        logits, values = evaluate_all(self._evaluator, positions, self._game.actions)
        shares, allowed = np.full(len(values), self._share), batch.array("allowed")
        if self._has_gaps:
            # It was trained with tactics, so it never learned obvious positions or losing moves.
            shares[self._game.is_obvious(positions)] = 0
            allowed = self._game.masks(positions, sensible=True)
        win, tie, loss = batch.array("outcome").T
        blended = Batch(**vars(batch))  # unlike `replace`, this works out no field
        blended.policy = _mixed(batch.array("policy"), softmax(logits, allowed), shares[:, None])
        blended.outcome = outcome_of(_mixed(win - loss, values, shares), tie > 0)
        return blended


def _mixed(ours: Floats, teachers: Floats, shares: NDArray[np.float64]) -> Floats:
    return (1 - shares).astype(np.float32) * ours + shares.astype(np.float32) * teachers
