import copy
import pickle

import gymnasium
import numpy as np
import pytest
import truth
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

NAME = "stackers_env:Stackers-v0"


def first_legal(board):
    return board.legal_moves[0]


@pytest.mark.parametrize(
    "options",
    [{}, {"opponent": "tactical", "layout": "image"}, {"opponent": None, "dict_observation": True}],
)
def test_gymnasiums_own_checks(options, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(NAME, **options).unwrapped)


def test_the_loser_is_paid_in_both_environments():
    single = gymnasium.make(NAME, opponent=first_legal, seat=1)
    vector = gymnasium.make_vec(NAME, 1, opponent=first_legal, seat=1)
    single.reset()
    vector.reset()
    assert [single.step(peg)[1:3] for peg in (5, 6, 9)] == [(0, False), (0, False), (-1, True)]
    assert [vector.step([peg])[1][0] for peg in (5, 6, 9)] == [0, 0, -1]


def test_with_no_opponent_the_caller_plays_both_sides():
    env, game = gymnasium.make(NAME, opponent=None), truth.random_game(3)
    observation, _ = env.reset()
    for ply, peg in enumerate(game.moves):
        assert observation.tolist() == truth.observation(game.moves[:ply], ply % 2)
        observation, reward, terminated, _, _ = env.step(peg)
    assert (reward, terminated) == (1, True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"opponent": first_legal, "seat": 0},
        {"opponent": first_legal, "seat": 1, "layout": "image", "dtype": np.int8},
        {"opponent": None, "dict_observation": True},
        {"opponent": first_legal, "seat": 1, "max_episode_steps": 3, "dict_observation": True},
    ],
)
def test_the_vector_environment_equals_gymnasiums(mode, options):
    ours = gymnasium.make_vec(NAME, 6, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: gymnasium.make(NAME, **options)] * 6, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0), exact=True)
    endings = 0
    for actions in np.random.default_rng(0).integers(16, size=(150, 6)):  # full pegs as well
        result = ours.step(actions)
        assert data_equivalence(result, theirs.step(actions), exact=True)
        done = result[2] | result[3]
        endings += done.sum()
        if mode == AutoresetMode.DISABLED and done.any():
            resets = [env.reset(options={"reset_mask": done.copy()}) for env in (ours, theirs)]
            assert (resets[0][1]["action_mask"] == ours.unwrapped.action_masks()).all()
            resets[0][1]["action_mask"][~done] = 0  # Gymnasium's has only the games it reset
            assert data_equivalence(*resets, exact=True)
    assert endings > 20


def rollout(env, seed):
    _, info = env.reset(seed=seed)
    rewards, rng = [], np.random.default_rng(0)
    for _ in range(60):
        actions = (info["action_mask"] * rng.random((env.num_envs, 16))).argmax(1)
        _, reward, ended, _, info = env.step(actions)
        boards = env.unwrapped.boards
        for index in np.flatnonzero(ended):
            winner = truth.winner(boards[index].moves)
            expected = 0 if winner is None else 1 if winner == info["seat"][index] else -1
            assert reward[index] == expected
        rewards.append(reward)
    return np.array(rewards)


def test_compiled_opponents_follow_the_rules_and_the_seed():
    random, tactical = (gymnasium.make_vec(NAME, 64, opponent=o) for o in ("random", "tactical"))
    rewards = rollout(random, 1)
    assert (rewards == rollout(random, 1)).all()
    assert (rewards != rollout(random, 2)).any()
    assert 0.35 < (rewards == 1).sum() / (rewards != 0).sum() < 0.65
    rewards = rollout(tactical, 1)
    assert (rewards == 1).sum() < 0.1 * (rewards == -1).sum()


def test_a_batched_opponent_sees_its_own_view():
    seen = []

    def opponent(observations, masks):
        seen.append(observations.tolist())
        return masks.argmax(1)

    env = gymnasium.make_vec(NAME, 2, opponent=opponent, batched=True, seat=0)
    env.reset()
    env.step([5, 6])
    assert seen == [[truth.observation([5], 1), truth.observation([6], 1)]]
    assert [board.moves for board in env.unwrapped.boards] == [(5, 0), (6, 0)]


@pytest.mark.parametrize(
    ("opponent", "actions"), [("random", [0, 16]), ("random", [0]), (lambda _: 99, [0, 0])]
)
def test_a_raise_leaves_every_game_unchanged(opponent, actions):
    env = gymnasium.make_vec(NAME, 2, opponent=opponent, seat=0)
    env.reset()
    with pytest.raises(ValueError):
        env.step(actions)
    assert [board.moves for board in env.unwrapped.boards] == [(), ()]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_go_on_alike(clone):
    for env, action in ((gymnasium.make(NAME), 3), (gymnasium.make_vec(NAME, 2), [3, 4])):
        env.reset(seed=0)
        env.step(action)
        twin = clone(env)
        assert data_equivalence(env.step(action), twin.step(action), exact=True)


@pytest.mark.parametrize("option", ["opponent", "seat", "layout", "illegal", "dtype"])
def test_a_bad_option_is_named(option):
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(ValueError, match=option):
            make(NAME, **{option: "nonsense"})


def test_call_and_attributes_work_as_in_gymnasiums_vector_environment():
    options = {"opponent": first_legal, "seat": 0, "render_mode": "ansi"}
    answers = []
    for mode in ("vector_entry_point", "sync"):
        envs = gymnasium.make_vec(NAME, 2, mode, **options)
        envs.reset(seed=0)
        envs.step([3, 4])
        envs.set_attr("tag", ["a", "b"])
        names = "board", "action_masks", "render", "render_mode", "action_space", "tag"
        answers.append([envs.get_attr(name) for name in names])
        envs.call("set_opponent", lambda board: board.legal_moves[-1])
        envs.reset()
        envs.step([3, 4])
        answers[-1].append(envs.call("board"))
        with pytest.raises(AttributeError):
            envs.call("nonsense")
    np.testing.assert_equal(*answers)


def test_seeds_may_be_numpy_integers():
    envs = gymnasium.make_vec(NAME, 2)
    for seed in ([1, np.int64(2)], np.array([1, 2], np.uint8), np.int32(1)):
        assert (rollout(envs, seed) == rollout(envs, 1)).all()
