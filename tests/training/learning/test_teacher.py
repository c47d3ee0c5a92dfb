import numpy as np
import pytest
import torch

import agents
import training
from stackers_env import Board, Game
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import discs_of
from training.evaluation.grading import read_positions
from training.learning.samples import batch_of
from training.learning.teacher import Teacher

BOARDS = [position.board for position in read_positions()[:40]]
TAUGHT = {"learning.teacher": "pretrained-v1"}


def won_games():
    """A batch whose targets say that the first legal peg wins."""
    game, discs = Game(), discs_of(BOARDS)
    batch = batch_of(game, discs)
    batch.allowed[:], batch.outcome[:] = game.masks(discs), (1, 0, 0)
    batch.policy[:] = np.eye(16)[batch.allowed.argmax(axis=1)]
    return batch


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_targets_move_towards_the_teachers_outputs_by_its_share(share):
    batch = won_games()
    config = training.load_config("smoke", TAUGHT | {"learning.teacher_share": share})
    blended = Teacher(config).blend(batch)

    logits, values = agents.load("pretrained-v1").evaluate(BOARDS)
    policy = torch.tensor(np.where(batch.allowed, logits, -np.inf)).softmax(1).numpy()
    assert blended.policy == pytest.approx((1 - share) * batch.policy + share * policy, abs=1e-6)
    assert blended.outcome @ [1, 0, -1] == pytest.approx(1 - share + share * values, abs=1e-6)
    assert blended.outcome.sum(axis=1) == pytest.approx(1)


def test_a_teacher_says_nothing_where_its_tactics_decided():
    game = Game()
    win, block = Board.from_moves([0, 5, 0, 5, 0, 6]), Board.from_moves([0, 5, 0, 5, 0])
    batch = batch_of(game, discs_of([win, block, Board()]))
    batch.outcome[:], batch.policy[:] = (1, 0, 0), np.eye(16)[0]
    config = training.load_config("smoke", {"knowledge": False, "learning.teacher": "pretrained"})
    blended = Teacher(config).blend(batch)
    np.testing.assert_array_equal(blended.outcome[:2], batch.outcome[:2])
    np.testing.assert_array_equal(blended.policy[:2], batch.policy[:2])
    assert blended.outcome[2, 0] < 1


def test_a_learner_takes_the_teachers_values_over_those_of_its_batch():
    batch = won_games()
    keys = TAUGHT | {"learning.teacher_share": 1}
    learner = training.Learner(training.load_config("quick", keys))
    for step in range(100):
        learner.step(batch, step / 100)
    win, _, loss = learner.outputs[1].softmax(1).numpy().T
    values = agents.load("pretrained-v1").evaluate(BOARDS)[1]
    assert np.abs(win - loss - values).mean() < 0.2 * values.std()


@pytest.mark.parametrize(
    ("teacher", "cause"), [("pretrained-connect4", "plays 7x1x6"), ("nowhere", "nowhere")]
)
def test_a_teacher_that_cannot_teach_is_refused(teacher, cause, tmp_path):
    with pytest.raises((InputError, FileNotFoundError), match=cause):
        training.train("smoke", tmp_path, overrides={"learning.teacher": teacher})
    training.train("smoke", tmp_path, overrides={"iterations": 1, "monitor.games": 0})
