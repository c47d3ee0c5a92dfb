"""Targets, the window, the loss and the average, against values worked out by hand."""

import numpy as np
import pytest
import torch
import truth

import training
from stackers_env import SYMMETRIES, Board, Game
from training import Games, Learner, ReplayBuffer
from training.learning.games import HEADER, move_dtype
from training.learning.samples import make_batch, sample_dtype, samples_from
from training.runs.saved_state import under

STACKERS = Game()
MOVES = [0, 1, 0, 1, 0, 6, 0]  # the first player wins


def samples(values, proved=(), result_weight=0.5, opening=0):
    games = Games(np.zeros(1, HEADER), np.zeros(len(MOVES), move_dtype(STACKERS)))
    games.headers[["length", "result", "opening"]] = len(MOVES), 1, opening
    games.moves["action"], games.moves["value"] = MOVES, values
    games.moves["proved"][list(proved)] = True
    games.moves["policy"][:, 2:4] = 200, 50
    return samples_from(STACKERS, games, result_weight, False)


def test_value_targets_blend_the_search_with_what_came_next():
    found = samples([0, 0, 0.25, np.nan, 0, -0.5, 0.5], opening=2)["value"]
    # From the end: (1 + .5) / 2, (-.75 - .5) / 2, (.625 + 0) / 2, a forced move, (.3125 + .25) / 2
    assert found.tolist() == [0.28125, -0.3125, 0.3125, -0.625, 0.75]
    assert samples([0.5] * 7, result_weight=1.0)["value"].tolist() == [1, -1] * 3 + [1]
    assert samples([0.5] * 7, result_weight=0.0)["value"].tolist() == [0.5] * 7


def test_a_proof_replaces_the_result_and_a_proved_tie_is_a_tie():
    found = samples([0.5, 0.5, 0, 1, 1, -1, 1], proved=[2, 3, 6])
    outcomes = make_batch(STACKERS, found, np.zeros(7, np.int64)).outcome
    assert outcomes[:4].tolist() == [[0.125, 0.875, 0], [0.25, 0.75, 0], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("symmetry", range(8))
def test_a_loss_is_given_the_rest_of_the_game(symmetry):
    given = []

    def loss(outputs, batch):
        given.append(batch)
        return training.default_loss(outputs, batch)

    config = training.load_config("smoke", {"learning.loss": loss})
    batch = make_batch(STACKERS, samples([0] * 7), np.full(7, symmetry))
    Learner(config).step(batch, 0)
    [batch], moves = given, [SYMMETRIES[symmetry][peg] for peg in MOVES]
    assert batch.observations.tolist() == [truth.observation(moves[:n], n % 2) for n in range(7)]
    assert batch.final_board.tolist() == [truth.observation(moves, n % 2) for n in range(7)]
    assert batch.moves_left.tolist() == [7, 6, 5, 4, 3, 2, 1]
    assert (batch.move.tolist(), batch.reply.tolist()) == (moves, [*moves[1:], -1])
    assert Board.from_observation(batch.observations[3]) == Board.from_moves(moves[:3])
    losses = training.default_loss([torch.zeros(7, 16), torch.zeros(7, 3)], batch)
    assert [loss.item() for loss in losses.values()] == pytest.approx(np.log([16, 3]))


def test_the_average_and_the_rate_follow_their_schedules():
    keys = {"learning.averaging": 0.5, "learning.optimiser": lambda p: torch.optim.SGD(p, lr=5)}
    learner = Learner(training.load_config("smoke", keys))
    batch, name = make_batch(STACKERS, samples([0] * 7), np.arange(7)), "layers.3.bias"
    expected = learner.weights()[name].astype(float)
    for step in range(1, 15):
        assert learner.learning_rate(0.25) == pytest.approx(5 * step / 50 * 0.75)
        learner.step(batch, 0.25)
        decay = min(0.5, step / (step + 10))
        expected = decay * expected + (1 - decay) * under("network", learner.state())[name]
        assert learner.weights()[name] == pytest.approx(expected, abs=1e-6)
    assert np.abs(expected - under("network", learner.state())[name]).max() > 1e-3


def test_the_value_weight_scales_the_gradient_and_not_the_reported_loss():
    def loss(outputs, batch):
        return {"value_loss": outputs[1][:, 0].mean() / 100, "mine": outputs[1][:, 1].mean() / 100}

    keys = {"learning.loss": loss, "learning.optimiser": lambda p: torch.optim.SGD(p, lr=5)}
    batch, reported, moved = make_batch(STACKERS, samples([0] * 7), np.arange(7)), [], []
    for weight in (1, 4):
        learner = Learner(training.load_config("smoke", keys | {"learning.value_weight": weight}))
        before = learner.weights()["layers.3.bias"].copy()
        reported.append(learner.step(batch))
        moved.append((learner.weights()["layers.3.bias"] - before)[-3:-1])
    assert reported[0] == reported[1]
    assert moved[1] / moved[0] == pytest.approx([4, 1], rel=1e-3)


def numbered_buffer(window, share):
    """Its `add` takes a count, and each sample's value is its own number."""
    keys = {"learning.window": window, "learning.window_share": share}
    replay = ReplayBuffer(training.load_config("smoke", keys))
    add, no_games = replay.add, Games.joined(STACKERS)
    _, part = replay._split(no_games)

    def add_numbered(count):
        new = np.zeros(count, sample_dtype(STACKERS))
        new["value"] = np.arange(replay.end, replay.end + count)
        replay._split = lambda _: (new, part)
        return add(no_games)

    replay.add = add_numbered
    return replay


def test_the_window_is_a_share_of_all_samples_between_its_bounds():
    replay = numbered_buffer(30_000, 0.25)
    for end, start in [(15_000, 0), (50_000, 30_000), (100_000, 75_000), (200_000, 170_000)]:
        replay.add(end - replay.end)
        assert (replay.start, replay.end) == (start, end)
        assert replay.get(np.arange(start, end))["value"].tolist() == list(range(start, end))
    counts = np.histogram(replay.sample(4000).numbers, 4, (170_000, 200_000))[0]
    assert counts.sum() == 4000
    assert counts == pytest.approx(1000, rel=0.1)


def test_positions_are_drawn_in_proportion_to_their_weights():
    replay = numbered_buffer(1000, 1.0)
    numbers = replay.add(900)
    replay.set_weights(numbers, numbers % 3)
    replay.add(400)  # which wraps round, and pushes out the first 300
    replay.set_weights([5, 1299], [1e9, 400])  # the first has left the window
    weights = np.r_[np.zeros(300), np.arange(300, 900) % 3, np.ones(399), 400]
    drawn = np.bincount(replay.sample(200_000).numbers, minlength=1300)
    assert not drawn[weights == 0].any()
    for weight in (1, 2, 400):
        share = weights[weights == weight].sum() / weights.sum()
        assert drawn[weights == weight].sum() / 200_000 == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize("weights", [-1, np.nan, np.inf, [1, 2]], ids=str)
def test_weights_that_mean_nothing_are_refused(weights):
    replay = numbered_buffer(1000, 1.0)
    with pytest.raises(ValueError, match="finite, and not negative"):
        replay.set_weights(replay.add(3), weights)
