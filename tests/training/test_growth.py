"""A run that changes to a larger network on its way."""

import numpy as np
import pytest

import training
from agents.network.checkpoint import load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.network.growth import grown
from agents.network.modules import build, weights_of
from stackers_env import InputError
from training.config.sizing import sized

GROWING = {"growth.at": 0.4, "growth.width": 48, "growth.depth": 2, "network.value_width": 8}
GROWING |= {"workers": 1, "monitor.games": 0, "iterations": 6, "search.simulations": 4}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"network.features": "lines", "network.depth": 1, "network.value_width": 5},
        {"network.features": "discs", "network.depth": 2, "network.share_weights": False},
        {"game.levels": 1, "game.rows": 5, "game.columns": 5},
    ],
    ids=["patterns", "lines", "unshared", "windows"],
)
def test_a_grown_network_gives_the_outputs_of_the_small_one(keys):
    growth = {"network.width": 24, "growth.at": 0.5, "growth.width": 40, "growth.depth": 2}
    config, rng = training.load_config(keys | growth), np.random.default_rng(0)
    small, large, game = config.network, config.grown_network, config.game.load()
    weights = {
        name: np.float32(rng.normal(0, 0.1, array.shape))
        for name, array in weights_of(build(small)).items()
    }
    positions = game.packed(game.replay(*game.random_openings(50, 10, rng))[1])
    before = make_evaluator(small, weights, "float32")(positions)
    after = make_evaluator(large, grown(weights, small, large, 0), "float32")(positions)
    assert before[0].std() > 0.02
    assert before[1].std() > 0.001
    for old, new in zip(before, after, strict=True):
        assert new == pytest.approx(old, abs=1e-5)


def test_a_run_grows_catches_up_and_resumes_exactly_from_any_moment(tmp_path, monkeypatch):
    keys = GROWING | {"selfplay.opponents": ["self", "past"]}
    whole = training.train("smoke", tmp_path / "whole", overrides=keys)
    rows = whole.metrics
    assert [row["parameters"] > rows[0]["parameters"] for row in rows] == [False] * 3 + [True] * 3
    caught_up = (rows[3]["steps"] - rows[2]["steps"]) * whole.config.learning.batch_size
    assert caught_up > rows[2]["positions"]
    last = load_checkpoint(whole.checkpoints[-1])
    assert (last.config.width, last.config.depth) == (48, 2)
    assert np.abs(last.weights["layers.4.weight"]).max() > 0  # the new block has learned

    runs, step = [], training.Learner.step

    def step_and_stop(learner, *arguments):
        if learner.steps == rows[2]["steps"] + 2:  # in the midst of catching up
            runs[-1].stop()
        return step(learner, *arguments)

    class Stopper(training.Callback):
        def on_start(self, run):
            runs.append(run)

        def __call__(self, run):
            if len(run.metrics) in (3, 4):
                run.stop()

    monkeypatch.setattr(training.Learner, "step", step_and_stop)
    counts = [
        len(training.train("smoke", tmp_path / "cut", [Stopper()], overrides=keys).metrics)
        for _ in range(4)
    ]
    assert counts == [3, 3, 4, 6]
    cut = training.Run(tmp_path / "cut")
    assert cut.metrics[-1]["flops"] == rows[-1]["flops"]
    for name, array in load_checkpoint(cut.checkpoints[-1]).weights.items():
        np.testing.assert_array_equal(array, last.weights[name])

    with pytest.raises(InputError, match=r"growth\.width cannot change"):
        training.train(None, cut, overrides={"growth.width": 64, "iterations": 7})


def test_a_finished_run_can_be_extended_with_a_larger_network(run_copy):
    growth = {"growth.at": 0.5, "growth.width": 64, "growth.depth": 1}
    run = training.train(None, run_copy, overrides=growth | {"iterations": 9}, progress=True)
    assert run.agent().checkpoint.config.width == 64


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({}, (256, 0)),
        ({"minutes": 20}, (512, 0)),
        ({"minutes": 150}, (512, 1)),
        ({"total_games": 1_000_000}, (512, 0)),
        ({"minutes": 20, "total_games": 1000}, (256, 0)),
        ({"minutes": 20, "growth.at": 0}, (256, 0)),
        ({"minutes": 20, "network.width": 256}, (256, 0)),
        ({"minutes": 20, "start_from": "pretrained-v1"}, (256, 2)),
        ({"growth.width": 384}, (384, 0)),
    ],
    ids=str,
)
def test_a_long_run_grows_unless_its_size_was_chosen(keys, size):
    network = sized(training.load_config("quick", keys), workers=2).grown_network
    assert (network.width, network.depth) == size


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"growth.width": 128, "growth.depth": 1}, "larger network"),
        ({"growth.width": 256}, "larger network"),
        ({"growth.width": 300}, r"growth\.width must be a multiple of 8"),
        ({"network.architecture": "resnet"}, "built-in mlp"),
    ],
)
def test_growth_that_cannot_be_is_refused_at_the_start(keys, reason):
    with pytest.raises(InputError, match=reason):
        training.load_config("quick", keys | {"growth.at": 0.5})
