"""Distillation: another network's outputs, blended into the targets of self-play."""

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import evaluate_all
from agents.search.plain import softmax
from stackers_env.errors import InputError
from stackers_env.imports import allowing
from training.config import Config
from training.learning.samples import Minibatch, outcome_of


class Teacher:
    """Its targets are free of the noise of a game's result, and cost one evaluation each."""

    def __init__(self, config: Config) -> None:
        name, self._share = config.learning.teacher, config.learning.teacher_share
        with allowing(config.users_code):
            checkpoint = load_checkpoint(find_checkpoint(name))
        if (game := checkpoint.config.game) != config.game:
            raise InputError(f"learning.teacher = {name!r} plays {game}, not {config.game}")
        self._evaluator = make_evaluator(checkpoint.config, checkpoint.weights)

    def blend(self, batch: Minibatch) -> Minibatch:
        logits, values = evaluate_all(self._evaluator, batch.positions, batch.policy.shape[1])
        win, tie, loss = batch.outcome.T
        policy = (1 - self._share) * batch.policy + self._share * softmax(logits, batch.allowed)
        value = (1 - self._share) * (win - loss) + self._share * values
        return batch._replace(policy=policy, outcome=outcome_of(value, tie > 0))
