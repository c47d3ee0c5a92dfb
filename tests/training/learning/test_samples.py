"""The samples of any game, against a replay by its rules, one state at a time."""

import numpy as np
import pytest

import training
from agents.search.backends import StateRules
from examples.tictactoe import TicTacToe
from stackers_env import Board, Game, observe
from training.learning.samples import make_batch, samples_from
from training.play.worker import Worker

BOARDS = [Game(), Game(7, 1, 6), Game(5, 5, 5), Game(3, 3, 3, 3), Game(4, 2, 3, 3, True)]
SIZES = "columns", "rows", "levels", "connect", "misere"


def keys_for(board):
    return {f"game.{name}": getattr(board, name) for name in SIZES}


def self_play(keys):
    keys = keys | {"selfplay.parallel_games": 8, "search.simulations": 4}
    config = training.load_config("quick", keys | {"selfplay.random_opening_moves": 3})
    game, worker = config.game.load(), Worker(config, np.random.default_rng(0))

    def ignorant(positions):
        return np.zeros((len(positions), game.actions)), np.zeros(len(positions))

    turns = (worker.play_move([ignorant]) for _ in range(game.most_moves + 9))
    return game, training.Games.joined(game, [turn.games for turn in turns])


@pytest.mark.parametrize("keys", [*map(keys_for, BOARDS), {"game.rules": TicTacToe}], ids=str)
def test_samples_are_the_moves_after_the_opening(keys):
    game, games = self_play(keys | {"knowledge": False})
    rules, samples = StateRules(game), samples_from(game, games, 1.0, False)
    batch, expected = make_batch(game, samples, np.zeros(len(samples), np.int64)), []
    for each in games:
        moves, states = each.moves, [rules.start()]
        for move in moves:
            states.append(rules.play(states[-1], move))
        assert not rules.legal(states[-1])
        assert each.result == rules.result(states[-1]) * (-1) ** len(moves)
        for ply in range(each.opening, len(moves)):
            seen = np.ravel(rules.observe(states[ply])).tolist()
            outcome = each.result * (-1) ** ply
            rest = len(moves) - ply, *[*moves, -1][ply : ply + 2]
            expected.append((seen, list(rules.legal(states[ply])), outcome, *rest))
    observations = batch.observations.reshape(len(samples), -1).tolist()
    allowed = [np.flatnonzero(row).tolist() for row in batch.allowed]
    rest = batch.moves_left, batch.move, batch.reply
    assert len(games) >= 8
    assert list(zip(observations, allowed, samples["outcome"], *rest, strict=True)) == expected


@pytest.mark.parametrize("knowledge", [True, False])
@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_a_turned_batch_tells_one_story(board, knowledge):
    game, games = self_play(keys_for(board) | {"knowledge": knowledge})
    samples = samples_from(game, games, 1.0, knowledge)
    symmetries = np.arange(len(samples)) % len(board.symmetries)
    batch, plain = (make_batch(game, samples, turns) for turns in (symmetries, 0 * symmetries))
    positions, ends = batch.observations, batch.final_board
    assert len(samples) > 20
    for row, symmetry in enumerate(symmetries):
        images, allowed = list(board.symmetries[symmetry]), batch.allowed[row]
        assert (batch.policy[row, images] == plain.policy[row]).all()
        assert (allowed[images] == plain.allowed[row]).all()
        assert not batch.policy[row, ~allowed].any()
        position = Board.from_observation(positions[row], board)
        assert set(np.flatnonzero(allowed)) <= set(position.legal_moves)
        if not knowledge:
            assert tuple(np.flatnonzero(allowed)) == position.legal_moves
            assert batch.policy[row].sum() == pytest.approx(1)
        if (left := int(batch.moves_left[row])) <= 2:
            end = position.play(batch.move[row])
            end = end.play(batch.reply[row]) if left == 2 else end
            assert (np.roll(observe(end), board.cells * left) == ends[row]).all()
            place = {position.to_move: 0, None: 1}.get(end.winner, 2)
            assert samples["outcome"][row] == 1 - place
            if not knowledge:  # a proof may overrule a blunder's result
                assert batch.outcome[row].tolist() == np.eye(3)[place].tolist()
