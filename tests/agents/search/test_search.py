import numpy as np
import pytest
import truth

from agents import load
from agents.search import MCTS, discs_of
from agents.search.compiled.tree import ROOT
from agents.search.settings import SearchSettings, match_settings
from agents.ui.analysis import Analyst
from stackers_env import Board
from training.evaluation.grading import read_positions


def indifferent(discs):
    return np.zeros((len(discs), 16), np.float32), np.zeros(len(discs), np.float32)


@pytest.mark.parametrize("gumbel", [False, True])
def test_proofs_are_true(gumbel):
    positions = read_positions()[::4]
    cases = [(board, max(values.values()), values) for board, values in positions]
    for board in truth.late_positions(25, 52) + truth.prefixes(truth.full_board(None))[56:]:
        values = {peg: -truth.minimax(board.play(peg)) for peg in board.legal_moves}
        cases.append((board, max(values.values()), values))
    search = MCTS(SearchSettings(300, gumbel=gumbel))
    results = search.run(indifferent, discs_of([board for board, _, _ in cases]))
    assert set(results["value"][results["proved"]]) == {-1, 0, 1}
    for (board, value, values), result in zip(cases, results, strict=True):
        assert result["peg"] in board.legal_moves
        if result["proved"]:
            assert result["value"] == values[result["peg"]] == value


def test_without_knowledge_it_still_finds_wins_and_blocks():
    boards = [Board.from_moves("a1 b2 a1 b2 a1 c3"), Board.from_moves("d4 b2 d4 b2 d4")]
    results = MCTS(match_settings(2000, knowledge=False)).run(indifferent, discs_of(boards))
    assert results["peg"].tolist() == [0, 15]
    assert not results["proved"].any()


def test_sequential_halving_spends_the_budget_on_the_considered_pegs():
    search = MCTS(SearchSettings(32, gumbel=True, considered=4))
    noise = np.arange(16, dtype=np.float32)[None]
    (result,) = search.run(indifferent, discs_of([Board()]), noise)
    assert search.forest.nodes[0, ROOT]["visits"].tolist() == [0] * 12 + [4, 4, 12, 12]
    assert result["peg"] == 15
    assert result["policy"] == pytest.approx(np.full(16, 1 / 16))  # the target holds no noise


@pytest.mark.parametrize("spec", ["pretrained,sims=50", "alphabeta,depth=3", "mcts,sims=50"])
def test_a_move_does_not_depend_on_the_rest_of_its_batch(spec):
    agent, boards = load(spec), truth.prefixes(truth.long_game(2))
    alone = [agent.choose_pegs([board], [seed])[0] for seed, board in enumerate(boards)]
    assert agent.choose_pegs(boards, range(len(boards))) == alone


def test_analysis_is_legal_and_its_proofs_are_true():
    analyst, proofs = Analyst(load("pretrained,sims=300")), 0
    for board, values in read_positions()[::12]:
        analysis = analyst.analyse(board)
        assert sorted(opinion.peg for opinion in analysis.pegs) == list(board.legal_moves)
        assert sum(opinion.prior for opinion in analysis.pegs) == pytest.approx(1)
        assert all(o.value == values[o.peg] for o in analysis.pegs if o.proved)
        if analysis.proved:
            proofs += 1
            assert analysis.value == values[analysis.line[0]] == max(values.values())
    assert proofs > 20
    for board in truth.prefixes(truth.long_game(4)):
        line = analyst.analyse(board).line
        assert len(Board.from_moves([*board.moves, *line]).moves) > len(board.moves)
