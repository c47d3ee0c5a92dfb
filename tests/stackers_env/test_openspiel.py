import pickle
import random

import numpy as np
import pytest

from stackers_env import Board, Game, observe

pyspiel = pytest.importorskip("pyspiel")


@pytest.fixture(autouse=True)
def registered():
    import stackers_env.openspiel  # noqa: F401


@pytest.mark.parametrize("name", ["stackers", "stackers(columns=3,rows=2,connect=3,misere=True)"])
def test_it_passes_openspiels_own_test(name):
    game = pickle.loads(pickle.dumps(pyspiel.load_game(name)))
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    assert game.new_initial_state().legal_actions() == list(range(game.num_distinct_actions()))


@pytest.mark.parametrize("seed", range(10))
def test_it_follows_the_board_and_openspiels_connect_four(seed):
    game, rng = Game(7, 1, 6), random.Random(seed)
    ours = pyspiel.load_game("stackers(columns=7,rows=1,levels=6)").new_initial_state()
    theirs, board = pyspiel.load_game("connect_four").new_initial_state(), Board(game)
    while not board.is_over:
        assert ours.legal_actions() == theirs.legal_actions() == list(board.legal_moves)
        assert ours.current_player() == theirs.current_player()
        assert ours.observation_tensor() == observe(board).tolist()
        peg, before = rng.choice(board.legal_moves), ours
        ours, theirs, board = ours.child(peg), theirs.child(peg), board.play(peg)
        assert len(before.board.moves) == len(board.moves) - 1
    assert ours.is_terminal()
    assert ours.returns() == theirs.returns()


def test_observations_can_be_from_the_first_players_side():
    state = pyspiel.load_game("stackers(egocentric_obs_tensor=False)").new_initial_state().child(5)
    for player in (0, 1):
        assert np.flatnonzero(state.observation_tensor(player)).tolist() == [5]


@pytest.mark.parametrize("seat", [0, 1])
def test_its_mcts_bot_beats_a_random_player(seat):
    from open_spiel.python.algorithms import evaluate_bots, mcts
    from open_spiel.python.bots.uniform_random import UniformRandomBot

    game, rng = pyspiel.load_game("stackers"), np.random.RandomState(0)
    bots = [UniformRandomBot(player, rng) for player in (0, 1)]
    bots[seat] = mcts.MCTSBot(game, 2, 100, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    assert evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng)[seat] == 1
