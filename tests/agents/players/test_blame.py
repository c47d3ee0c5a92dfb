"""A fault is laid at the door of whoever made it: a player, the rules or the caller."""

import gymnasium
import numpy as np
import pytest
from users_games import Nim

import agents
import training
from examples.othello import Othello
from stackers_env import InputError, stackers_v0


def test_a_function_that_changes_its_state_does_not_change_the_game():
    pytest.importorskip("pyspiel")

    def careless(state):
        action = state.legal_actions()[0]
        state.apply_action(action)
        return action

    def careful(state):
        return state.legal_actions()[0]

    games = [
        training.match(player, "random", 10, game="openspiel:tic_tac_toe").records
        for player in (careless, careful)
    ]
    for changed, kept in zip(*games, strict=True):
        assert str(changed.board) == str(kept.board) == str(kept.board.game.read(kept.board.moves))


def test_rules_that_break_in_a_rare_position_stop_the_match():
    class Rare(Nim):
        def start(self):
            return 30, True

        def legal(self, state):
            return super().legal(state[0])

        def play(self, state, action):
            return state[0] - action - 1, state[1] and action == 0

        def result(self, state):
            return -2 if state[1] else -1

        def observe(self, state):
            return state

    with pytest.raises(InputError, match=r"result\(\) should give 1, 0 or -1, not -2"):
        training.match(lambda _: 0, lambda _: 0, 2, game=Rare(most_moves=40), openings=0)


def test_a_list_of_observations_is_not_taken_for_states():
    agent, seen = agents.load(agents.new_module(game=Nim, width=8)), np.eye(8)[5]
    with pytest.warns(UserWarning, match="bare network"):
        assert [agent.act([seen], [mask]).item() for mask in np.eye(2)] == [0, 1]
    with pytest.raises(InputError, match="need their masks"):
        agent.act([seen])


@pytest.mark.parametrize("seat", [1, "random"])
def test_a_game_that_is_lost_before_the_first_move_is_paid_at_the_first_step(seat):
    env = gymnasium.make("Stackers-v0", game=Nim(stones=2), opponent="tactical", seat=seat)
    seats = set()
    for seed in range(6):
        _, info = env.reset(seed=seed)
        seats.add(info["seat"])
        _, reward, is_over, _, _ = env.step(np.flatnonzero(info["action_mask"])[-1])
        assert (reward, is_over) == (1 - 2 * info["seat"], True)
    assert 1 in seats


def test_a_player_off_turn_sees_its_own_side_or_nothing():
    env = stackers_v0.env(game=Othello(size=4))
    env.reset()
    env.step(env.last()[0]["action_mask"].argmax())
    assert env.state().sum(axis=(1, 2)).tolist() == [4, 1, 3]
    assert (env.observe("player_0")["observation"] == env.state()).all()
    assert env.observe("player_1")["observation"].sum(axis=(1, 2)).tolist() == [1, 4, 3]
    silent = stackers_v0.env(game=Nim)
    assert not silent.observe("player_1")["observation"].any()
    with pytest.raises(NotImplementedError, match="observe_waiting"):
        silent.state()
