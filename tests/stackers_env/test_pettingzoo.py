import copy
import pickle
import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
import truth
from pettingzoo.test import api_test, parallel_api_test, render_test, seed_test

from stackers_env import Board, observe, stackers_v0, symmetry

WIN = [0, 1, 0, 1, 0, 1, 0]
FORFEIT = [0, 0, 0, 0, 0]


def played(moves, **options):
    env = stackers_v0.env(**options)
    env.reset()
    for peg in moves:
        env.step(peg)
    return env


def last_turns(env):
    turns = []
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        assert (terminated, truncated, observation["action_mask"].any()) == (True, False, False)
        turns.append((agent, reward))
        env.step(None)
    return turns


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice on dict and all-zero observations
@pytest.mark.parametrize("layout", ["flat", "grid", "image"])
def test_pettingzoos_own_checks(layout, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    api_test(stackers_v0.env(layout=layout), num_cycles=200)
    seed_test(lambda: stackers_v0.env(layout=layout))
    parallel_api_test(stackers_v0.parallel_env(layout=layout), num_cycles=200)
    if layout == "flat":
        render_test(stackers_v0.env)


@pytest.mark.skipif(not hasattr(pettingzoo, "register"), reason="this PettingZoo has no registry")
def test_it_is_registered():
    assert pettingzoo.make("aec", "stackers/stackers-v0").possible_agents == [
        "player_0",
        "player_1",
    ]


def test_importing_the_environment_loads_nothing_heavy():
    heavy = "{'torch', 'numba', 'pygame', 'PIL', 'agents'}"
    code = f"import sys, stackers_env; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(3))
def test_every_observation_decodes_and_stays_as_it_was(seed):
    env, moves, kept = played([]), truth.long_game(seed).moves, []
    for ply, peg in enumerate(moves):
        kept.append([env.observe(agent) for agent in env.agents])
        assert env.state().tolist() == truth.observation(moves[:ply], 0)
        env.step(np.int64(peg))
    for ply, views in enumerate(kept):
        for player, view in enumerate(views):
            is_open = [player == ply % 2 and moves[:ply].count(peg) < 4 for peg in range(16)]
            assert view["observation"].tolist() == truth.observation(moves[:ply], player)
            assert view["action_mask"].tolist() == is_open


def test_layouts_place_each_cell():
    moves = truth.long_game(0).moves[:40]
    flat, grid, image = (observe(Board.from_moves(moves), x) for x in ("flat", "grid", "image"))
    assert flat.tolist() == truth.observation(moves, 0)
    for side, level, row, column in np.ndindex(2, 4, 4, 4):
        expected = flat[64 * side + 16 * level + 4 * row + column]
        assert grid[side, level, row, column] == image[row, column, 4 * side + level] == expected
    for layout, expected in (("grid", grid), ("image", image)):
        assert (played(moves, layout=layout).last()[0]["observation"] == expected).all()


def test_the_final_turns_have_a_fixed_order():
    assert last_turns(played(WIN)) == [("player_1", -1), ("player_0", 1)]
    assert last_turns(played(FORFEIT)) == [("player_1", 1), ("player_0", -1)]
    assert last_turns(played(truth.full_board(None).moves)) == [("player_0", 0), ("player_1", 0)]


@pytest.mark.parametrize("ending", [WIN, FORFEIT])
def test_a_reset_at_any_point_gives_a_clean_game(ending):
    actions = [*ending, None, None]
    for length in range(len(actions) + 1):
        env = played(actions[:length])
        env.reset(options={"unknown": 1})
        for ply, peg in enumerate(WIN):
            assert (env.agent_selection, env.last()[1:3]) == (f"player_{ply % 2}", (0, False))
            env.step(peg)
        assert last_turns(env) == [("player_1", -1), ("player_0", 1)]


@pytest.mark.parametrize("action", [0, 16, -1, 1.5, "a1", None])
def test_a_raise_leaves_the_game_unchanged(action):
    env = played([0] * 4, illegal="raise")
    with pytest.raises(ValueError):
        env.step(action)
    assert (env.board.moves, env.agent_selection) == ((0,) * 4, "player_0")


def test_it_starts_from_a_position():
    env = played([])
    env.reset(options={"moves": "a1 d4 d1"})
    assert env.agent_selection == "player_1"
    assert env.last()[0]["observation"].tolist() == truth.observation([0, 15, 3], 1)
    with pytest.raises(ValueError, match="over"):
        env.reset(options={"moves": WIN})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("length", [3, len(WIN)])
def test_a_copy_is_equal_and_independent(clone, length):
    env = played(WIN[:length], render_mode="rgb_array")
    picture, twin = env.render(), clone(env)
    assert (twin.render() == picture).all()
    for peg in WIN[length:]:
        twin.step(peg)
    assert last_turns(twin) == [("player_1", -1), ("player_0", 1)]
    assert (len(env.agents), env.state().sum()) == (2, length)


def test_the_parallel_loser_is_paid():
    env = stackers_v0.parallel_env()
    env.reset()
    for peg in WIN:
        rewards = env.step(dict.fromkeys(env.agents, peg))[1]
    assert dict(rewards) == {"player_0": 1, "player_1": -1}


@pytest.mark.parametrize("layout", ["flat", "grid", "image"])
@pytest.mark.parametrize("turn", range(8))
def test_symmetries_commute_with_moves_masks_and_policies(layout, turn):
    moves = truth.long_game(1).moves[:45]
    seen = played(moves, layout=layout).last()[0]
    turned = played([symmetry.transform_action(p, turn) for p in moves], layout=layout).last()[0]
    for key, value in symmetry.transform_observation(seen, turn).items():
        assert (value == turned[key]).all()
    policy = symmetry.transform_policy(np.arange(16), turn)
    assert [policy[symmetry.transform_action(peg, turn)] for peg in range(16)] == list(range(16))
    assert symmetry.transform_policy(policy, symmetry.inverse(turn)).tolist() == list(range(16))


@pytest.mark.parametrize("flags", ["truncations", "terminations"])
@pytest.mark.parametrize("moves", [0, 3])
def test_a_wrapper_can_end_the_game_as_in_pettingzoos_own(flags, moves):
    from pettingzoo.classic.tictactoe.tictactoe import raw_env

    def dead_steps(env):
        env.reset()
        for action in range(moves):
            env.step(action)
        setattr(env, flags, dict.fromkeys(env.agents, True))
        steps = []
        for agent in env.agent_iter(5):
            steps.append((env.possible_agents.index(agent), *env.last()[1:4]))
            env.step(None)
        return steps, env.agents

    assert dead_steps(stackers_v0.env()) == dead_steps(raw_env())
