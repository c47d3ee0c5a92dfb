import pytest
import truth

from agents.classic.solver import Solver
from stackers_env import Board
from training.evaluation.grading import read_positions


@pytest.mark.parametrize("discs", [49, 52, 55])
@pytest.mark.parametrize("table_bits", [2, 16])
def test_it_agrees_with_brute_force(discs, table_bits):
    solver = Solver(table_bits=table_bits)
    for board in truth.late_positions(25, discs):
        expected = {peg: -truth.minimax(board.play(peg)) for peg in board.legal_moves}
        assert solver.move_values(board) == expected
        assert solver.value(board) == max(expected.values())
        best = solver.best_move(board, list(board.legal_moves))
        assert expected.get(best, -1) == max(expected.values())


def test_it_agrees_with_every_value_from_an_independent_solver():
    solver = Solver()
    for board, values in read_positions():
        assert solver.move_values(board) == values


def test_threads_agree_with_an_independent_solver_and_keep_to_the_budget():
    solver = Solver(threads=3, table_bits=14)
    for board, values in read_positions()[:150:5]:
        assert solver.move_values(board) == values
    assert Solver(nodes=10_000, threads=3).value(Board()) is None


def test_past_its_budget_it_says_unknown_and_never_guesses():
    assert Solver(nodes=1000).value(Board()) is None
    assert Solver(seconds=0.01).value(Board()) is None
    solver, unknown = Solver(nodes=300), 0
    for board, values in read_positions()[::10]:
        for peg, value in solver.move_values(board).items():
            assert value in (None, values[peg])
            unknown += value is None
    assert unknown > 100


def test_a_question_with_no_answer_is_refused():
    solver, won = Solver(nodes=10_000), Board.from_moves("a1 b2 a1 b2 a1 b2")
    assert solver.best_move(won) == 0
    for board, pegs, reason in [
        (won, [3], "none of the pegs"),
        (won, [], "none of the pegs"),
        (won, [16], "not a peg"),
        (Board.from_moves([0] * 4), [0], "full"),
        (won.play(0), [], "over"),
    ]:
        with pytest.raises(ValueError, match=reason):
            solver.best_move(board, pegs)
    with pytest.raises(ValueError, match="memory"):
        Solver(table_bits=60)
