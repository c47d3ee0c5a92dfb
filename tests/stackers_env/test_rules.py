import random
from itertools import combinations

import numba
import numpy as np
import pytest
import truth

from stackers_env import LINES, SYMMETRIES, Board, Game, observe
from stackers_env.games.gravity import bitboards as rules
from stackers_env.games.gravity.game import discs_of
from stackers_env.games.gravity.tables import tables_of
from stackers_env.kernels.bits import has, lowest


def game_claiming(cells, player):
    """A game whose last move gives `player` all of `cells`, with no row made by accident."""
    for seed in range(1000):
        rng, moves = random.Random(seed), []
        while len(moves) < 64:
            taken = truth.cells_of(moves)
            missing = set(cells) - set(taken)
            if not missing:
                return moves
            landing = [16 * moves.count(peg) + peg for peg in range(16) if moves.count(peg) < 4]
            wanted = [cell for cell in landing if cell in missing]
            spare = [cell for cell in landing if cell not in missing]
            supports = [c for c in spare if any(c % 16 == m % 16 for m in missing)]
            choices = (wanted if len(moves) % 2 == player else []) or supports * 8 + spare
            if not choices:
                break
            moves.append(rng.choice(choices) % 16)
            owned = set(truth.cells_of(moves)[(len(moves) - 1) % 2 :: 2])
            if any(row <= owned and row != set(cells) for row in truth.ROWS):
                break
    raise AssertionError(f"no game claims {cells}")


def test_there_are_76_lines():
    assert len(LINES) == 76
    assert set(map(frozenset, LINES)) == truth.ROWS


@pytest.mark.parametrize("player", [0, 1])
def test_every_line_wins(player):
    for row in truth.ROWS:
        board = Board.from_moves(game_claiming(row, player))
        assert (board.winner, board.is_over, board.legal_moves) == (player, True, ())
        assert set(board.winning_line) == row


@pytest.mark.parametrize("player", [0, 1])
def test_bent_and_wrapped_rows_do_not_win(player):
    strides = (1, 3, 4, 5, 11, 12, 13, 15, 17, 19, 20)
    wrapped = [range(start, start + 4 * s, s) for s in strides for start in range(64 - 3 * s)]
    bent = [[*line[:3], line[3] ^ 1] for line in LINES if line[3] ^ 1 not in line]
    misses = [cells for cells in wrapped + bent if frozenset(cells) not in truth.ROWS]
    assert len(misses) > 250
    for cells in misses:
        assert Board.from_moves(game_claiming(cells, player)).winner is None


@pytest.mark.parametrize("winner", [None, 1])
def test_the_last_move_ties_or_wins(winner):
    board = truth.full_board(winner)
    assert (len(board.moves), board.is_over, board.winner) == (64, True, winner)


def test_known_counts_of_positions():
    boards, counts, classes = [Board()], [], []
    for _ in range(4):
        after = (board.play(peg) for board in boards for peg in board.legal_moves)
        boards = list({board.discs: board for board in after}.values())
        counts.append(len(boards))
        images = ([truth.cells_of([s[p] for p in b.moves]) for s in SYMMETRIES] for b in boards)
        classes.append(len({min(map(_by_owner, cells)) for cells in images}))
    assert counts == [16, 256, 2416, 22576]
    assert classes == [3, 36, 321, 2925]


def _by_owner(cells):
    return (*sorted(cells[::2]), *sorted(cells[1::2]))


@numba.njit
def _count_sequences(game, position, ply, totals, wins):
    for peg in range(16):
        target = rules.landing(game, position, peg)
        if target:
            totals[ply] += 1
            if has(position.my_wins, lowest(target)):
                wins[ply] += 1
            elif ply + 1 < len(totals):
                after = rules.play(game, position, lowest(target))
                _count_sequences(game, after, ply + 1, totals, wins)


def test_known_counts_of_move_sequences():
    totals, wins = np.zeros(7, np.int64), np.zeros(7, np.int64)
    start = rules.Position(*np.zeros(4, np.uint64))
    _count_sequences(tables_of(Game()), start, np.int64(0), totals, wins)
    assert totals.tolist() == [16, 256, 4096, 65536, 1_048_560, 16_775_760, 268_358_160]
    assert wins.tolist() == [0] * 6 + [709_200]


@numba.njit
def _compiled_view(game, pegs, discs):
    position = rules.starting_position(game)
    for peg in pegs:
        position = rules.play(game, position, lowest(rules.landing(game, position, peg)))
    sets = (
        rules.playable(game, position),
        rules.winning_moves(game, position),
        rules.sensible_moves(game, position),
    )
    is_consistent = position == rules.position_of(game, discs)
    return position.me, position.you, [rules.pegs_of(game, cells) for cells in sets], is_consistent


@pytest.mark.parametrize("make_game", [truth.random_game, truth.long_game])
def test_plain_and_compiled_rules_agree(make_game):
    for seed in range(25):
        game = make_game(seed)
        assert game.winner == truth.winner(game.moves)
        for board in truth.prefixes(game):
            pegs, [discs] = np.array(board.moves, np.int64), discs_of([board])
            me, you, masks, is_consistent = _compiled_view(tables_of(Game()), pegs, discs)
            legal, winning, sensible = ([p for p in range(16) if m >> p & 1] for m in masks)
            assert is_consistent
            assert (me, you) == (board.discs[board.to_move], board.discs[1 - board.to_move])
            assert legal == list(board.legal_moves)
            assert winning == [peg for peg in legal if board.play(peg).winner is not None]
            assert sensible == sorted(board.sensible_moves())


def test_boards_are_immutable_values():
    board = Board.from_moves("a1 d4 d1")
    board.play(12)
    assert board == Board.from_moves([0, 15, 3])
    assert len({board, Board.from_moves([0, 15, 3]), Board()}) == 2
    with pytest.raises(AttributeError):
        board.moves = ()


def test_the_symmetries_are_eight_and_keep_lines():
    assert all(a != b for a, b in combinations(SYMMETRIES, 2))
    assert len(SYMMETRIES) == 8
    for images in SYMMETRIES:
        moved = {frozenset(c - c % 16 + images[c % 16] for c in row) for row in truth.ROWS}
        assert moved == truth.ROWS


@pytest.mark.parametrize("layout", ["flat", "grid", "image"])
def test_a_board_comes_back_from_its_observation(layout):
    for game in [*map(truth.random_game, range(8)), truth.full_board(None), truth.full_board(1)]:
        for board in [*truth.prefixes(game), game]:
            found = Board.from_observation(observe(board, layout))
            assert sorted(truth.cells_of(found.moves)[::2]) == sorted(
                truth.cells_of(board.moves)[::2]
            )
            assert (found, found.winner, found.to_move) == (board, board.winner, board.to_move)


@pytest.mark.parametrize(
    ("ones", "reason"), [([80], "floats"), ([0], "player to move"), ([16, 64], "no game")]
)
def test_an_impossible_observation_is_refused(ones, reason):
    with pytest.raises(ValueError, match=reason):
        Board.from_observation([index in ones for index in range(128)])
