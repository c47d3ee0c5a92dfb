"""A published rating rests on these moves. If one changes, mend the code: never the digests."""

import hashlib
from itertools import pairwise

import numpy as np
import pytest
import truth

from agents import load
from agents.ladder.network import ONE, evaluate, new_network
from agents.ladder.rungs import RUNGS
from stackers_env import Game
from stackers_env.games.gravity.bitboards import Position, position_of
from stackers_env.games.gravity.game import discs_of
from stackers_env.games.gravity.tables import tables_of
from training.evaluation.grading import read_positions
from training.evaluation.openings import choose_openings

# For each rung: its rating, and a digest of its games against itself.
PINNED = [
    (0, "1340d8b643a2"),
    (189, "818b6063ec18"),
    (335, "d915724b611b"),
    (480, "6e2ff29939c9"),
    (623, "cbd9fb9f2f43"),
    (789, "7e0fac5aed41"),
    (938, "e418768360c9"),
    (1106, "395bfc26d7f8"),
    (1247, "917486d0a351"),
    (1377, "b39f2702c1a3"),
    (1521, "bcef6da3580e"),
    (1673, "9f8baca9ca63"),
    (1846, "8b3fb5a2cc12"),
    (2015, "ccedf051afd3"),
    (2161, "ce254ab618d8"),
    (2286, "a8503fb60f81"),
    (2423, "fe0f5ee7d0b9"),
    (2584, "eb9f2aeade71"),
    (2756, "0574cf66e726"),
    (2952, "5ec5407ad99b"),
    (3089, "05c37432abf6"),
    (3254, "05a40973871b"),
    (3368, "5d8bb154b08d"),
    (3583, "79caceebec3b"),
]


def digest(boards):
    return hashlib.sha256(repr([board.moves for board in boards]).encode()).hexdigest()[:12]


def games_of(number):
    agent, boards = load(f"ladder,rung={number}"), []
    games = 12 if RUNGS[number].simulations <= 500 else 2 if number < 20 else 1
    for seed, board in enumerate(choose_openings(games, 0)):
        while not board.is_over:
            board = board.play(*agent.choose_pegs([board], [100 * seed + len(board.moves)]))
        boards.append(board)
    return boards


@pytest.mark.parametrize("number", range(len(RUNGS)))
def test_a_rung_keeps_its_rating_and_its_moves(number):
    assert (RUNGS[number].elo, digest(games_of(number))) == PINNED[number]


def test_the_openings_stay_and_the_rungs_are_close():
    assert digest(choose_openings(500, 0)) == "81cd2adb658e"
    assert all(100 < high.elo - low.elo < 250 for low, high in pairwise(RUNGS))


@pytest.mark.parametrize("name", ["pretrained-v1", "pretrained-v2"])
def test_the_fixed_point_network_is_the_released_one(name):
    from agents.network.checkpoint import SHIPPED, load_checkpoint
    from agents.network.evaluators import make_evaluator

    boards = [*choose_openings(20, 1), *(position.board for position in read_positions()[:40])]
    checkpoint, network = load_checkpoint(SHIPPED[name]), new_network(name)
    exact = make_evaluator(checkpoint.config, checkpoint.weights, "float32")(discs_of(boards))
    for board, discs, logits, value in zip(boards, discs_of(boards), *exact, strict=True):
        position = Position(*map(np.uint64, position_of(tables_of(Game()), discs)))
        prior = np.zeros(16, np.int32)
        assert evaluate(network, position, prior) / ONE == pytest.approx(value, abs=0.04)
        chances = np.exp(logits[pegs := board.sensible_moves()] / 1.5)
        assert prior[pegs] / ONE == pytest.approx(chances / chances.sum(), abs=0.03)


def test_a_high_rung_plays_late_positions_perfectly():
    agent = load("ladder,rung=17")
    for board in truth.late_positions(30, 54):
        assert -truth.minimax(board.play(agent(board))) == truth.minimax(board)
