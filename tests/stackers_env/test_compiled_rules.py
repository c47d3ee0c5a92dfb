"""`@compiled` rules are the same game as the class in Python, and their faults are plain errors."""

import pickle
import re
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from users_games import CompiledKalah, Kalah, Nim, Pawns, Trap

import stackers_env
from stackers_env import InputError
from stackers_env.games.lookup import find_game


def test_batches_are_those_of_the_class_in_python():
    fast, plain = find_game(CompiledKalah), find_game(Kalah)
    assert (fast.is_compiled, plain.is_compiled, fast == plain) == (True, False, True)
    moves, lengths = fast.random_openings(60, 12, np.random.default_rng(0))
    found = []
    for game in (fast, plain):
        before, last = game.replay(moves, lengths)
        masks = game.masks(last)
        after, *ends = game.step(last, masks.argmax(axis=1))
        states = [(each.state.tolist(), each.ply, each.winner) for each in game.states(after)]
        seen = game.observations(game.packed(before))
        found.append([states, *(a.tolist() for a in (masks, seen, game.movers(before), *ends))])
    assert found[0] == found[1]
    last = fast.replay(moves, lengths)[1]
    assert np.array_equal(fast.positions(fast.states(last)), last)


def test_tactical_plays_just_the_sensible_moves():
    game = find_game(stackers_env.compiled(type("CompiledPawns", (Pawns,), {})))
    states = [state for states in game.random_games(200) for state in states[:-1]]
    assert any(state.sensible_moves() != state.legal_moves for state in states)
    for state in states:
        played = game.baseline_actions(game.positions([state] * 80), True, range(80))
        assert sorted(set(played)) == state.sensible_moves()


def test_the_vector_environment_is_gymnasiums_own_step_for_step():
    def first_legal(state):
        return Kalah().legal(state)[0]

    options = {"game": CompiledKalah, "opponent": first_legal, "seat": 1}
    ours, theirs = (
        gymnasium.make_vec("stackers_env:Stackers-v0", 4, mode, **options)
        for mode in ("vector_entry_point", "sync")
    )
    theirs.reset(seed=0)
    rng, info = np.random.default_rng(0), ours.reset(seed=0)[1]
    for _ in range(30):
        actions = (info["action_mask"] * rng.random((4, 3))).argmax(axis=1)
        (*a, info), (*b, expected) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal([*a, info["action_mask"]], [*b, expected["action_mask"]])


def test_an_index_out_of_range_in_a_helper_is_an_error_that_changes_nothing():
    envs = gymnasium.make_vec("stackers_env:Stackers-v0", 2, game=Trap, opponent=None)
    envs.reset(options={"moves": [0] * 7})
    words = r"action 0 in the state \[7, 7\], play\(\) raised IndexError.* \(in play, line \d+\)"
    with pytest.raises(InputError, match=words) as caught:
        envs.step(np.array([1, 0]))
    assert re.search(words, str(pickle.loads(pickle.dumps(caught.value))))
    assert envs.step(np.array([1, 2]))[0].tolist() == [[9, 7], [8, 7]]


def test_code_that_numba_cannot_compile_is_named_by_method_and_line():
    class Sorted(CompiledKalah):
        def held(self, state, side=0):
            return sum(self.other_side.tolist()[:0], state[4 * side : 4 * side + 3].sum())

    line = Sorted.held.__code__.co_firstlineno + 1
    with pytest.raises(
        InputError, match=rf"In held\(\), line {line}, `return sum.*tolist"
    ) as caught:
        find_game(Sorted)
    assert len(str(caught.value)) < 400


def test_rules_that_compile_to_another_game_are_refused():
    class Overflowing(CompiledKalah):
        def observe(self, state):
            return state[:8].astype(np.int8) * 64 // 64

    with pytest.raises(InputError, match=r"observe\(\) gives another answer when it is compiled"):
        find_game(Overflowing)


def test_a_state_must_be_an_array():
    with pytest.raises(InputError, match="should give a NumPy array of numbers"):
        find_game(stackers_env.compiled(type("Counted", (Nim,), {})))
    with pytest.raises(InputError, match="goes on a class"):
        stackers_env.compiled(Kalah())


def test_the_decorator_loads_no_numba():
    code = "import stackers_env as s, sys; s.compiled(type('A', (), {})); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
