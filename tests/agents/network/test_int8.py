"""How far rounding to int8 takes a network from what it computes in float32."""

import random
from functools import cache

import numpy as np
import pytest

import agents
from agents.network.checkpoint import SHIPPED, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.network.features import NAMES
from agents.network.modules import weights_of
from agents.search import discs_of
from agents.search.evaluator import evaluate_all
from stackers_env import Board, Game

CONNECT4 = Game(7, 1, 6)


@cache
def positions(game):
    """About a thousand, from random games that go on while they can."""
    rng, boards = random.Random(0), []
    while len(boards) < 1000:
        board = Board(game)
        while board:
            boards.append(board)
            options = map(board.play, rng.sample(board.legal_moves, len(board.legal_moves)))
            board = next((option for option in options if not option.is_over), None)
    return discs_of(boards)


def values(config, weights, discs):
    """In float32, and in int8."""
    evaluators = (make_evaluator(config, weights, precision) for precision in ("float32", "int8"))
    return [evaluate_all(evaluator, discs, config.board.pegs)[1] for evaluator in evaluators]


def test_large_weights_are_not_rounded_into_another_opinion():
    pegs = [int(peg) for peg in "255141636604523455223504433"]
    network = load_checkpoint(SHIPPED["pretrained-connect4"])
    discs = discs_of([Board.from_moves(pegs, CONNECT4)])
    exact, rounded = values(network.config, network.weights, discs)
    assert exact == pytest.approx(-0.49, abs=0.01)
    assert rounded == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize(
    ("name", "on_average", "at_most"),
    [
        ("pretrained-connect4", 0.005, 0.2),
        ("pretrained-v1", 0.02, 0.2),
        ("pretrained-v2", 0.03, 0.75),
        ("pretrained-v3", 0.02, 0.4),
        ("pretrained-v4", 0.02, 0.4),
    ],
)
def test_a_shipped_network_keeps_its_values(name, on_average, at_most):
    network = load_checkpoint(SHIPPED[name])
    exact, rounded = values(network.config, network.weights, positions(network.config.board))
    assert np.abs(rounded - exact).mean() < on_average
    assert np.abs(rounded - exact).max() < at_most


@pytest.mark.parametrize("features", NAMES)
@pytest.mark.parametrize("depth", [0, 2])
@pytest.mark.parametrize("share_weights", [False, True])
def test_every_kind_of_network_keeps_its_values(features, depth, share_weights):
    keys = {"features": features, "depth": depth, "share_weights": share_weights}
    module, rng = agents.new_module(game=CONNECT4, width=72, **keys), np.random.default_rng(0)
    weights = {
        name: np.float32(rng.normal(0, 0.1, array.shape))
        for name, array in weights_of(module.network).items()
    }
    # Training leaves a few weights far larger than the rest, and those set the size of a step.
    with_outliers = weights["layers.0.weight"].copy()
    with_outliers[:: len(with_outliers) // 101] = 3
    for first in (weights["layers.0.weight"], with_outliers):
        changed = weights | {"layers.0.weight": first}
        exact, rounded = values(module.config, changed, positions(CONNECT4))
        assert exact.std() > 0.02
        assert np.abs(rounded - exact).max() < 0.2


@pytest.mark.parametrize("weight", [-4, -1, 1, 4])
def test_a_sum_of_the_largest_weights_does_not_overflow(weight):
    module = agents.new_module(game=CONNECT4, width=16, activation="relu")
    weights = weights_of(module.network)
    weights["layers.0.weight"][:] = weight
    weights["layers.0.bias"][:] = -60 * weight
    exact, rounded = values(module.config, weights, positions(CONNECT4))
    assert exact.std() > 0.02
    assert rounded == pytest.approx(exact, abs=1e-3)
