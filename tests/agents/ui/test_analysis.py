import math
import pickle
from functools import cache
from itertools import product

import pytest
import truth

from agents import load
from agents.classic.solver import Solver
from agents.ui.analysis import Analyst, Length, review
from agents.ui.analysis.lengths import lengths
from stackers_env import Board
from stackers_env.errors import InputError


@pytest.fixture(scope="module")
def analyst():
    return Analyst(load("pretrained,sims=1000"))


@pytest.fixture(scope="module")
def games():
    """Positions from games that are good, but not perfect."""
    agent, boards = load("pretrained,sims=16,temperature=1", seed=0), []
    for _ in range(2):
        board = Board()
        while not board.is_over:
            boards.append(board)
            board = board.play(agent(board))
    return boards


@cache
def plies_to_the_end(board):
    """By brute force, when the winner hurries and the loser does not."""
    if board.is_over:
        return 0
    value = truth.minimax(board)
    best = [after for after in map(board.play, board.legal_moves) if -truth.minimax(after) == value]
    return 1 + (min if value > 0 else max)(map(plies_to_the_end, best))


def wins_within(board, moves):
    """By brute force: whether the player who has just moved wins in that many more moves."""
    if board.is_over or moves == 0:
        return board.winner is not None
    return all(
        not reply.is_over and any(wins_within(reply.play(p), moves - 1) for p in reply.legal_moves)
        for reply in map(board.play, board.legal_moves)
    )


def test_the_recommended_peg_has_the_best_figure_and_is_no_rough_guess(analyst, games):
    for board in [Board.from_moves("a2 c2 b2 c3 c2 a3 c2 c3 c3"), *games[::5]]:
        analysis = analyst.analyse(board)
        values = [opinion.value for opinion in analysis.pegs]
        assert values == sorted(values, reverse=True)
        assert (analysis.value, analysis.line[0]) == (values[0], analysis.pegs[0].peg)
        assert not analysis.pegs[0].rough
        assert all(o.rough == (o.visits < 500) for o in analysis.pegs if not o.proved)


def test_the_top_few_pegs_are_compared_and_effort_deepens(analyst):
    board = Board.from_moves("a1 d4 d1")
    for effort in (1, 4):
        visits = [opinion.visits for opinion in analyst.analyse(board, effort).pegs]
        assert visits.count(500 * effort) >= 3
        assert min(visits) > 0
    with pytest.raises(InputError, match="effort"):
        analyst.analyse(board, 0)


def test_pegs_that_are_alike_by_symmetry_get_one_figure(analyst):
    values = {opinion.peg: opinion.value for opinion in analyst.analyse(Board()).pegs}
    assert values[0] == values[3] == values[12] == values[15] != values[5] == values[10]


def test_endgame_lengths_and_lines_are_those_of_brute_force(analyst):
    seen = set()
    for board in truth.late_positions(40, 53):
        analysis = analyst.analyse(board)
        assert (analysis.proved, analysis.value) == (True, truth.minimax(board))
        for opinion in (opinion for opinion in analysis.pegs if opinion.value):
            moves = plies_to_the_end(board.play(opinion.peg)) // 2 + 1
            assert opinion.length == Length(moves, exact=True)
            seen.add((opinion.value, min(moves, 3)))
        assert len(analysis.line) == plies_to_the_end(board)
        for peg in analysis.line:
            assert -truth.minimax(board.play(peg)) == truth.minimax(board)
            board = board.play(peg)
    assert seen >= {(1, 2), (1, 3), (-1, 1), (-1, 2), (-1, 3)}


@pytest.mark.parametrize("spec", ["pretrained,sims=0", "pretrained,sims=1000"])
def test_a_quick_win_comes_before_a_slow_one(spec):
    analyst, with_slower_wins = Analyst(load(spec)), 0
    for board in (b for seed in range(8) for b in truth.prefixes(truth.random_game(seed))[-6:]):
        analysis = analyst.analyse(board)
        for moves in (1, 2):
            if pegs := [p for p in board.legal_moves if wins_within(board.play(p), moves - 1)]:
                assert analysis.pegs[0].peg in pegs
                assert (analysis.length, len(analysis.line)) == ((moves, True), 2 * moves - 1)
                with_slower_wins += sum(o.value == 1 for o in analysis.pegs) > len(pegs)
                break
    assert with_slower_wins >= 3


def test_a_length_that_is_not_exact_is_never_too_short():
    bounds = 0
    for board, value, nodes in product(truth.late_positions(40, 53), (1, -1), (1, 2, 3, 5, 8, 12)):
        for peg, length in lengths(board, board.legal_moves, value, nodes).items():
            after = board.play(peg)
            assert -truth.minimax(after) == value
            least = plies_to_the_end(after) // 2 + 1
            assert least <= length.moves <= (least if length.exact else math.inf)
            bounds += not length.exact
    assert bounds >= 3


def test_the_best_line_has_no_move_that_is_proved_to_lose(games):
    reported = "a4 a1 a3 c3 d1 d4 b2 c2 b3 c2 c2 b3 d1 c3 c3 c1 c4 b2 c1 b1 c1 a1"
    for sims, boards in [(4000, [Board.from_moves(reported)]), (300, games[3::8])]:
        analyse = cache(Analyst(load(f"pretrained,sims={sims}")).analyse)
        for board in (board for board in boards if not analyse(board).proved):
            for peg in analyse(board).line:
                analysis = analyse(board)
                [opinion] = [opinion for opinion in analysis.pegs if opinion.peg == peg]
                assert not (opinion.proved and opinion.value == -1 < analysis.value)
                board = board.play(peg)


def test_a_review_finds_the_missed_block_and_the_missed_win(analyst):
    game = Board.from_moves("a1 d4 a1 d1 a1 b2 b3 a1")
    mistakes = review(analyst, game)
    assert {(5, 0), (6, 0)} <= {(mistake.ply, mistake.best) for mistake in mistakes}
    losses = [mistake.before - mistake.after for mistake in mistakes]
    assert losses == sorted(losses, reverse=True)
    assert 7 not in [mistake.ply for mistake in mistakes]  # the block itself


@pytest.mark.parametrize(
    ("moves", "number"),
    [
        (
            "b3 d4 d4 b2 b4 d4 d4 c3 a1 b1 d1 a1 a4 c2 b3 c4 c1 b4 c1 b3 c2 b1 b4 d3 a4 d1 d1 b3 "
            "d2 c3 d3 c2 b1 c3 c3 d3 b1 c1 c1 d2 d1 d3 a3 a2 b2 b2 a1 a1",
            37,
        ),
        (
            "d3 c4 c1 c4 c2 b4 c3 b4 b3 a3 c1 c2 c3 b1 b2 d4 a4 d1 a2 d2 d3 c1 b3 a3 b3 b3 d3 d3 "
            "a1 a4 d4 c3 d4 d4 a3 a3 c3 d2 c1 b2 a2 c4 c2 c4",
            35,
        ),
    ],
)
def test_a_review_names_the_last_move_that_changed_the_result(analyst, moves, number):
    game, solver = Board.from_moves(moves), Solver()
    losing, *others = review(analyst, game, opening=32)
    before = Board.from_moves(game.moves[: losing.ply])
    values = solver.move_values(before)
    assert (losing.ply + 1, losing.verdict) == (number, "lost the game")
    assert (losing.before, losing.after) == (values[losing.best], values[losing.peg]) == (1, -1)
    assert others
    assert all(32 <= other.ply < losing.ply and not other.lost_the_game for other in others)
    assert review(analyst, game, opening=number) == []


def test_a_review_blames_no_move_from_a_lost_position(analyst):
    blamed = 0
    for seed, board in enumerate(truth.late_positions(30, 54)):
        opening, agent = len(board.moves), load("random", seed=seed)
        while not board.is_over:
            board = board.play(agent(board))
        values = [truth.minimax(Board.from_moves(board.moves[:n])) for n in range(opening, 65)]
        plies = range(len(board.moves) - 2, opening - 1, -2) if board.winner is not None else ()
        expected = [ply for ply in plies if values[ply - opening] > -1][:1]
        mistakes = review(analyst, board, opening)
        assert [mistake.ply for mistake in mistakes if mistake.lost_the_game] == expected
        assert all(m.before == values[m.ply - opening] > m.after for m in mistakes)
        blamed += len(expected)
    assert blamed >= 5


def test_a_proof_carries_over_to_the_next_position():
    moves = "d3 d3 c4 b3 a3 d1 c3 d1 d4 d3 b1 b3 b2 a1 b2 d3 d4 d4 c3 a1 b1 b1 d4 a3"
    board, agent = Board.from_moves(moves), load("pretrained,sims=4000")
    analysis = (first := Analyst(agent)).analyse(board)
    assert (analysis.value, analysis.proved) == (1, True)
    for analyst in (first, Analyst(agent)):
        after = analyst.analyse(board.play(analysis.pegs[0].peg))
        assert (after.value, after.proved) == (-1, True)


def test_an_opinion_keeps_its_length_when_pickled(analyst):
    best = analyst.analyse(Board.from_moves("c1b2c1b2c1b2")).pegs[0]
    copy = pickle.loads(pickle.dumps(best))
    assert (copy.peg, copy.value, copy.proved, copy.length) == (2, 1, True, (1, True))


def test_every_entry_of_twenty_reviews_agrees_with_the_analyses():
    analyst, entries = Analyst(load("pretrained,sims=32")), 0
    for game in map(truth.random_game, range(20)):
        # A user's deeper look at an entry must change the review with it.
        analyst.analyse(Board.from_moves(game.moves[: review(analyst, game)[-1].ply]), effort=16)
        for mistake in review(analyst, game):
            analysis = analyst.analyse(Board.from_moves(game.moves[: mistake.ply]), line=False)
            best, played = analysis.pegs[0], analysis.opinion_of(game.moves[mistake.ply])
            assert mistake.best == best.peg != played.peg == mistake.peg
            assert (mistake.before, mistake.after) == (best.value, played.value)
            assert mistake.proved == (best.proved, played.proved)
            assert not played.rough
            entries += 1
    assert entries >= 60


def test_the_deepest_analysis_is_kept_and_takes_in_later_findings():
    analyst, board = Analyst(load("pretrained,sims=64")), Board.from_moves("a1 d4 d1")
    deep = analyst.analyse(board, effort=4)
    assert analyst.analyse(board) == deep

    worst = deep.pegs[-1]
    after = analyst.analyse(board.play(worst.peg))
    now = analyst.analyse(board)
    assert (worst.rough, now.effort, now.opinion_of(worst.peg).value) == (True, 4, -after.value)
