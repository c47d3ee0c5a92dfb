"""The compiled rules and tactics of any board, against plain Python and brute force."""

import numpy as np
import pytest
import truth

from stackers_env import Board, Game, observe
from stackers_env.games.gravity.bitboards import position_of
from stackers_env.games.gravity.chains import NO_CHAIN, new_chain_stack, winning_chain
from stackers_env.kernels.jit import kernel

each_game = pytest.mark.parametrize("game", truth.GAMES, ids=str)


def pegs_in(masks):
    return [np.flatnonzero(mask).tolist() for mask in masks]


def opened(game, moves, lengths):
    rows = zip(moves.tolist(), lengths, strict=True)
    return [Board.from_moves(row[:length], game) for row, length in rows]


@each_game
def test_positions_hold_their_boards(game):
    rules, boards = game, truth.boards_of(game)
    positions = rules.unfinished(rules.positions(boards))
    seen = [observe(board).tolist() for board in boards]
    assert rules.observations(positions).tolist() == seen
    assert (rules.from_observations(seen) == positions).all()
    assert rules.movers(positions).tolist() == [board.to_move for board in boards]
    assert rules.states(positions[:20]) == boards[:20]
    with pytest.raises(ValueError, match="over"):
        rules.unfinished(rules.positions([truth.long_game(0, game)]))


@each_game
def test_every_move_does_what_a_board_does(game):
    rules = game
    moves = [(board, peg) for board in truth.boards_of(game) for peg in board.legal_moves]
    boards, pegs = zip(*moves, strict=True)
    after = [board.play(peg) for board, peg in moves]
    step = rules.step(rules.positions(boards), np.array(pegs))
    assert (step.positions == rules.positions(after)).all()
    assert step.is_over.tolist() == [board.is_over for board in after]
    assert step.results.tolist() == [{None: 0, 0: 1, 1: -1}[board.winner] for board in after]


@each_game
def test_replays_and_symmetries_match_boards(game):
    rules, board = game, truth.long_game(0, game)
    before, last = rules.replay(np.array([board.moves]), np.array([len(board.moves)]))
    assert (before == rules.positions(truth.prefixes(board))).all()
    assert (last == rules.positions([board])).all()
    for symmetry, images in enumerate(game.symmetries):
        turned = Board.from_moves([images[peg] for peg in board.moves], game)
        expected = rules.positions(truth.prefixes(turned))
        assert (rules.turned(before, np.full(len(before), symmetry)) == expected).all()
        order = rules.action_orders[symmetry]
        assert (rules.masks(before, True)[:, order] == rules.masks(expected, True)).all()


@each_game
def test_sensible_moves_are_wins_or_else_safe(game):
    rules, boards = game, truth.boards_of(game)
    positions = rules.positions(boards)
    assert pegs_in(rules.masks(positions)) == [list(board.legal_moves) for board in boards]
    sensible = pegs_in(rules.masks(positions, sensible=True))
    for board, pegs, is_obvious in zip(boards, sensible, rules.is_obvious(positions), strict=True):
        assert pegs == sorted(board.sensible_moves())
        if truth.obvious_value(board) != -1:
            assert pegs == list(truth.right_pegs(board))
        assert is_obvious or not truth.obvious_value(board)


@kernel
def _chain(stack, discs):
    return winning_chain(position_of(stack.game, discs), stack)


@each_game
def test_a_chain_wins_against_every_defence(game):
    rules, chains = game, 0
    stack = new_chain_stack(rules.tables)

    def first_cell(board):
        return _chain(stack, rules.positions([board])[0])

    def is_won(board):
        if truth.obvious_value(board) == 1:
            return True
        if (cell := first_cell(board)) == NO_CHAIN:
            return False
        after = board.play(cell % game.pegs)
        replies = map(after.play, after.legal_moves)
        return not after.is_over and all(not b.is_over and is_won(b) for b in replies)

    for board in truth.boards_of(game)[:: 1 + game.cells // 100]:
        if truth.obvious_value(board) != 1 and first_cell(board) != NO_CHAIN:
            assert is_won(board)
            chains += 1
    assert chains or game.misere or len(game.lines) < 30


@pytest.mark.parametrize("game", [*truth.GAMES, Game(1, 1, 2, 2)], ids=str)
def test_openings_and_midgames_leave_a_move_to_make(game):
    rules, rng = game, np.random.default_rng(0)
    openings = opened(game, *rules.random_openings(60, 12, rng))
    midgames = opened(game, *rules.random_midgames(20, rng))
    assert any(board.moves for board in openings)
    assert not any(board.is_over for board in openings + midgames)
    assert not any(board.moves and truth.obvious_value(board) for board in midgames)
