"""Every kind of agent in batches, environments, threads, pickles and other processes."""

import multiprocessing
import pickle
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import truth

import agents
from stackers_env import Board, observe

LAST_OPEN_PEG = (
    "import sys\nfor line in sys.stdin:\n"
    "    print(max(p for p in range(16) if line.split().count(str(p)) < 4), flush=True)"
)
SPECS = {
    "random": "random",
    "tactical": "tactical",
    "alphabeta": "alphabeta,depth=3",
    "mcts": "mcts,sims=100",
    "solver": "solver,nodes=3000,depth=2",
    "network": "pretrained-v1,sims=100,temperature=1",
    "bare": "pretrained-v1,sims=0",
    "python": "python:users_code:first_peg",
    "engine": "engine:" + shlex.join([sys.executable, "-c", LAST_OPEN_PEG]),
}
BOARDS = [board for seed in range(2) for board in truth.prefixes(truth.long_game(seed))]
SEEDS = range(len(BOARDS))


@pytest.fixture(params=SPECS)
def agent(request):
    with agents.load(SPECS[request.param]) as agent:
        yield agent


@pytest.mark.parametrize("layout", ["flat", "image"])
def test_act_plays_as_choose_pegs_does(agent, layout):
    masks = [[peg in board.legal_moves for peg in range(16)] for board in BOARDS]
    agent.seed(0)
    expected = agent.choose_pegs(BOARDS)
    agent.seed(0)
    assert agent.act([observe(board, layout) for board in BOARDS], masks).tolist() == expected


def test_it_is_the_same_opponent_however_it_is_given(agent):
    games = []
    for options in (
        {"opponent": agent},
        {"opponent": agent.act},
        {"opponent": agent.act, "batched": True},
    ):
        envs, player = gymnasium.make_vec("Stackers-v0", 6, **options), agents.load("tactical", 0)
        seen, info = envs.reset(seed=0)
        for _ in range(12):  # with the empty masks of finished games
            seen, _, _, _, info = envs.step(player.act(seen, info["action_mask"]))
        games.append([board.moves for board in envs.boards])
    assert games[0] == games[1] == games[2]
    single = gymnasium.make("Stackers-v0", opponent=agent.act, seat=1)
    assert single.reset(seed=0)[0].sum() == 1


def test_threads_that_share_it_get_the_moves_of_one_thread(agent):
    expected = agent.choose_pegs(BOARDS, SEEDS)
    with ThreadPoolExecutor(4) as threads:
        moves = threads.map(lambda n: agent.choose_pegs([BOARDS[n]], [n])[0], [*SEEDS] * 3)
    assert list(moves) == expected * 3


def test_it_survives_pickle_before_and_after_use(agent):
    unused, expected = pickle.dumps(agent), agent.choose_pegs(BOARDS, SEEDS)
    for pickled in (unused, pickle.dumps(agent)):
        assert len(pickled) < 1_000_000
        with pickle.loads(pickled) as twin:
            assert twin.choose_pegs(BOARDS, SEEDS) == expected


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_used_agents_work_in_another_process_and_go_on_in_this_one(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    context, everyone = multiprocessing.get_context(method), [*map(agents.load, SPECS.values())]
    expected, answers = [a.choose_pegs(BOARDS, SEEDS) for a in everyone], context.Queue()
    child = context.Process(target=truth.report_moves, args=(everyone, BOARDS, answers))
    child.start()
    assert answers.get(timeout=300) == expected
    child.join()
    assert [agent.choose_pegs(BOARDS, SEEDS) for agent in everyone] == expected


@pytest.mark.parametrize(
    ("observations", "masks", "reason"),
    [
        (np.zeros(128), None, "shape"),
        (np.full((1, 128), 0.5), None, "only 0 and 1"),
        (np.eye(128)[80:81], None, "not a board"),  # a disc floats
        (np.eye(128)[:1], None, "not a board"),  # seen by the player who has just moved
        ([observe(truth.random_game(0))], None, "over"),
        (np.zeros((1, 128)), np.eye(16)[:1], "mask 0"),
        (np.zeros((2, 128)), np.ones((1, 16)), "masks should be"),
    ],
)
def test_act_refuses_what_is_not_a_position(observations, masks, reason):
    with pytest.raises(ValueError, match=reason):
        agents.load("pretrained,sims=4").act(observations, masks)


def test_empty_batches_and_odd_seeds_are_fine(agent):
    assert agent.act(np.zeros((0, 128))).shape == (0,)
    assert agent.choose_pegs([]) == []
    assert len(agent.choose_pegs([Board()] * 3, [-1, np.int64(2), 2**70])) == 3
