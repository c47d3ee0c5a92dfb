"""One position at length: a kept tree, a full tree, and threads."""

import math

import numpy as np
import pytest
import truth

import agents
from agents.search import MCTS, discs_of
from agents.search.compiled.correction import corrected
from agents.search.compiled.deep import DeepMCTS
from agents.search.compiled.tree import ROOT, tree_of
from agents.search.settings import match_settings
from stackers_env import Board, Game
from stackers_env.kernels.jit import kernel
from training.evaluation.grading import read_positions

GAME = Game()
OPENING = Board.from_moves("a1 d4 d1 b1 c1 a4")


@pytest.fixture(scope="module")
def agent():
    return agents.load("pretrained-v1,sims=20000")


def search(deep, board, simulations, reuse=False):
    return deep.run(match_settings(simulations, True), discs_of([board]), math.inf, reuse)[0]


def reachable(deep):
    """Each node below the root, checking that every move leads to where it should."""
    nodes, found = deep.forest.nodes[0], {ROOT}
    for index in (queue := [ROOT]):
        taken = int(deep.forest.positions[0, index, :2].sum())
        for peg, child in enumerate(nodes[index]["child"].tolist()):
            cell = next((c for c in range(peg, 64, 16) if not taken >> c & 1), 64)
            after = int(deep.forest.positions[0, child, :2].sum())
            assert not child or (after & taken == taken and after >> cell & 1)
            if child not in found:
                found.add(child)
                queue.append(child)
    return found


def test_one_thread_and_a_new_tree_give_the_batched_result(agent):
    boards, deep = truth.prefixes(truth.long_game(3))[::4], DeepMCTS(GAME, [agent.evaluator], 501)
    batched = MCTS(match_settings(500, True)).run(agent.evaluator, discs_of(boards))
    for board, expected in zip(boards, batched, strict=True):
        assert search(deep, board, 500)["policy"].tolist() == expected["policy"].tolist()


def test_the_part_below_the_new_position_is_kept(agent):
    deep = DeepMCTS(GAME, [agent.evaluator], 5000)
    board = OPENING.play(search(deep, OPENING, 2000)["peg"])
    nodes = deep.forest.nodes[0]
    child = nodes[index := nodes[ROOT]["child"][board.moves[-1]]].copy()
    assert deep.forest.positions[0, index, :2].tolist() == discs_of([board])[0].tolist()
    assert search(deep, board, 2000, reuse=True)["simulations"] == 2000
    assert nodes[ROOT]["visits"].sum() == child["visits"].sum() + 2000 > 2300
    assert len(reachable(deep)) > 2000
    search(deep, Board.from_moves("b2"), 2000, reuse=True)
    assert nodes[ROOT]["visits"].sum() == 2000


@pytest.mark.parametrize("threads", [1, 3])
def test_a_full_tree_is_pruned_and_the_search_goes_on(agent, threads):
    deep = DeepMCTS(GAME, [agent.evaluator for _ in range(threads)], 600)
    result = search(deep, OPENING, 20_000)
    assert result["simulations"] == 20_000
    assert 100 < len(reachable(deep)) <= len(deep.forest.nodes[0]) == 600
    roomy = search(DeepMCTS(GAME, [agent.evaluator], 20_001), OPENING, 20_000)
    assert result["value"] == pytest.approx(roomy["value"], abs=0.25)


@pytest.mark.parametrize(("threads", "nodes"), [(1, 200), (4, 400), (4, 4000)])
def test_proofs_stay_true_with_threads_pruning_and_reuse(agent, threads, nodes):
    deep, proofs = DeepMCTS(GAME, [agent.evaluator for _ in range(threads)], nodes), 0
    for board, values in read_positions()[::12]:
        for _ in range(2):
            result = search(deep, board, 1000, reuse=True)
            assert result["peg"] in values
            if result["proved"]:
                assert result["value"] == values[result["peg"]] == max(values.values())
                proofs += 1
    assert proofs > 30


def test_a_function_as_evaluator_is_searched_in_bounded_memory_too():
    result = search(DeepMCTS(GAME, [truth.arbitrary], 100), OPENING, 400)
    assert result["simulations"] == 400
    assert np.isclose(result["policy"].sum(), 1)


@pytest.mark.parametrize("options", ["ms=2", "ms=2,threads=2", "sims=300,threads=2"])
def test_timed_and_threaded_agents_play_whole_games(options):
    agent, board = agents.load(f"pretrained-v1,{options}"), Board()
    while not board.is_over:
        peg = agent(board)
        assert peg in truth.right_pegs(board)
        board = board.play(peg)


@pytest.mark.parametrize("network", ["pretrained", "pretrained-v1"])
def test_long_forced_wins_are_not_thrown_away(network):
    agent = agents.load(f"{network},sims=25000")  # about what ms=100 has
    for moves, peg in {
        "d1c1b1a1d2d3a2b3d4b4c4b1a4d4d1a4a1d1d3b1b4a1d1d3a1d4d4a4a4b4": "b2",
        "d1c1a1d2b3c2a4a3d2d4c2d1a4c1c1a1a1d4a1d1d1d2d2d4d4a4a4c2": "c4",
        "c1d1d2b1b2c2b3a2a3d3b4c3a4d4d1c4b1c1a2d2b3b2a3d3d2c4d2d1d1c1c1": "c4",
        "c1d2b1c3c2b3b2c4a2d2d3a2a3c3b4b3c1a3b2c4d3b4a3c1a3a2a2d3d3c4c4": "c3",
    }.items():
        board = Board.from_moves(moves)
        assert board.play(agent(board)) == board.play(peg)


@kernel
def corrected_at_the_root(forest, value):
    tree = tree_of(forest, 0)
    tree.state.depth, tree.state.leaf = 0, ROOT
    return corrected(tree, value)


@pytest.mark.parametrize(("value", "seen"), [(0.0, 5), (0.6, 15), (0.99, 1000)])
def test_a_value_is_corrected_by_the_mean_errors_of_its_like(agent, value, seen):
    deep = agent.deep_mcts(100)
    search(deep, OPENING, 50)
    deep.forest.errors["sum"], deep.forest.errors["count"] = -0.2 * seen, seen
    shift = -0.2 * (0.55 + 0.85) * seen / (seen + 5) * (1 - value**2)
    assert corrected_at_the_root(deep.forest, value) == pytest.approx(value + shift, abs=1e-6)


def test_corrections_learn_that_a_network_flatters_the_mover():
    def flatterer(discs):
        return np.zeros((len(discs), 16)), np.full(len(discs), 0.5)

    def mean_error(corrections):
        mcts = MCTS(match_settings(2000, False)._replace(corrections=corrections))
        mcts.run(flatterer, discs_of([Board()]))
        return mcts.forest.errors["sum"].sum() / max(mcts.forest.errors["count"].sum(), 1)

    assert mean_error(False) == 0
    assert mean_error(True) < -0.2
