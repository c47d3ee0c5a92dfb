"""Every kind of agent on other boards."""

import multiprocessing
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import truth

import agents
from agents.ui.analysis import Analyst
from stackers_env import Board, observe

each_game = pytest.mark.parametrize("game", truth.GAMES, ids=str)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """The file of an untrained network for a game."""
    folder = tmp_path_factory.mktemp("networks")

    def file_for(game):
        path = folder / f"{game}.safetensors".replace(",", "-")
        return path if path.exists() else agents.save(agents.new_module(0, game, width=16), path)

    return file_for


@each_game
@pytest.mark.parametrize(
    "spec",
    [
        "tactical",
        "alphabeta,depth=2",
        "{},sims=0",
        "{},sims=20,temperature=1",
        "{},sims=4,backend=plain",
        "{},sims=200,threads=2",
        "{},ms=1",
        "{},ms=1,threads=2",
    ],
)
def test_agents_win_and_block(spec, game, network):
    agent, boards = agents.load(spec.format(network(game)), 0), truth.boards_of(game)
    for board, peg in zip(boards, agent.choose_pegs(boards), strict=True):
        assert peg in truth.right_pegs(board)


@pytest.mark.parametrize("game", truth.GAMES_WITH_ENDGAMES, ids=str)
@pytest.mark.parametrize("spec", ["alphabeta,depth=12", "{},sims=30000,threads=2"])
def test_endgames_are_played_perfectly(spec, game, network):
    agent = agents.load(spec.format(network(game)))
    for board in truth.endgames(game):
        assert -truth.minimax(board.play(agent(board))) == truth.minimax(board)


@each_game
def test_random_rollouts_find_the_best_of_the_last_moves(game):
    agent = agents.load("mcts,sims=2000", 0)
    for board in truth.boards_of(game)[:: 1 + game.cells // 16]:
        after = board.play(agent(board))
        if game.cells - len(board.moves) <= 4:
            assert -truth.minimax(after) == truth.minimax(board)
        assert after.winner != 1 - board.to_move or truth.obvious_value(board) == -1


@each_game
def test_labels_are_right_and_act_plays_as_choose_pegs_does(game, network):
    agent, boards = agents.load(f"{network(game)},sims=30"), truth.boards_of(game)
    seen = [observe(board, "image") for board in boards]
    assert agent.act(seen).tolist() == agent.choose_pegs(boards)
    for board, policy, value, proved in zip(boards, *agent.label(seen), strict=True):
        assert policy[list(truth.right_pegs(board))].sum() == pytest.approx(1, abs=1e-5)
        if truth.obvious_value(board) is not None:
            assert (value, proved) == (truth.obvious_value(board), True)
        elif proved and game.cells - len(board.moves) <= 9:
            assert value == truth.minimax(board)


@pytest.mark.parametrize("game", truth.SMALL_GAMES + truth.GAMES, ids=str)
def test_analysis_is_legal_and_its_proofs_are_true(game, network):
    analyst = Analyst(agents.load(f"{network(game)},sims=200"))
    for board in [Board(game), *truth.endgames(game)[::3]]:
        analysis = analyst.analyse(board)
        assert sorted(opinion.peg for opinion in analysis.pegs) == list(board.legal_moves)
        assert len(Board.from_moves([*board.moves, *analysis.line], game).moves) > len(board.moves)
        if board in truth.endgames(game):
            for opinion in analysis.pegs:
                assert not opinion.proved or opinion.value == -truth.minimax(
                    board.play(opinion.peg)
                )
    last = truth.long_game(0, game)
    assert analyst.analyse(last).value == truth.minimax(last)


@pytest.mark.parametrize("spec", ["alphabeta,depth=2", "{},sims=20"])
def test_an_agent_is_the_same_opponent_in_both_environments(spec, network):
    options = {"game": truth.WIDE, "opponent": agents.load(spec.format(network(truth.WIDE)))}
    many = gymnasium.make_vec("Stackers-v0", 2, seat=1, **options)
    one = gymnasium.make("Stackers-v0", seat=1, **options)
    many.reset(seed=0)
    one.reset(seed=0)
    for peg in (24, 17, 3):
        assert (many.step(np.full(2, peg))[0] == one.step(peg)[0]).all()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
@pytest.mark.parametrize("game", [truth.CONNECT4, truth.WIDE], ids=str)
def test_used_agents_survive_pickle_and_fork(game, network):
    specs = ["tactical", "alphabeta,depth=2", "mcts,sims=50", f"{network(game)},sims=50"]
    everyone, boards = [*map(agents.load, specs)], truth.boards_of(game)[::9]
    seeds, context = range(len(boards)), multiprocessing.get_context("fork")
    expected, answers = [agent.choose_pegs(boards, seeds) for agent in everyone], context.Queue()
    twins = pickle.loads(pickle.dumps(everyone))
    assert [twin.choose_pegs(boards, seeds) for twin in twins] == expected
    child = context.Process(target=truth.report_moves, args=(everyone, boards, answers))
    child.start()
    assert answers.get(timeout=300) == expected
    child.join()


FIRST_MOVES = """
import sys
import agents
from stackers_env import Board, Game
from stackers_env.kernels.cache import KernelCache

game, load, late = Game.parse(sys.argv[1]), KernelCache.load_overload, []
for spec in sys.argv[3:]:
    KernelCache.load_overload = load
    agent = agents.load(spec)
    agent.warm_up(game)
    KernelCache.load_overload = lambda cache, *rest: late.append(cache._kernel)
    board = Board(game)
    for peg in map(int, sys.argv[2].split()):
        agent(board)
        board = board.play(peg)
    assert not late, (spec, late)
"""


@pytest.mark.parametrize("game", [truth.STACKERS, truth.WIDE], ids=str)
def test_no_kernel_is_compiled_or_loaded_during_a_move(game, network):
    specs = ["tactical", "alphabeta,depth=2", "mcts,sims=20"]
    specs += [f"{network(game)},{keys}" for keys in ("ms=2", "sims=20,temperature=1")]
    moves = " ".join(map(str, truth.long_game(0, game).moves))
    subprocess.run([sys.executable, "-c", FIRST_MOVES, str(game), moves, *specs], check=True)
