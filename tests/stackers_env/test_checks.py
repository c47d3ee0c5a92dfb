"""The checker names each way to break the contract of `Rules`."""

import random
import re
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from users_games import Boxes, Nim

from examples.tictactoe import TicTacToe
from stackers_env import InputError
from stackers_env.games.lookup import check_game, find_game
from stackers_env.games.own.game import RulesGame


def nim_with(**members):
    return type("Faulty", (Nim,), members)()


def mutating_play(self, state, action):
    state[0] -= action + 1
    return state


IN_A_LIST = {
    "start": lambda self: [7],
    "legal": lambda self, state: list(range(min(state[0], 2))),
    "observe": lambda self, state: list(state),
}
FAULTS = [
    ({"result": lambda self, state: -7}, r"result\(\) should give 1, 0 or -1, not -7"),
    ({"result": lambda self, state: -0.5}, r"result\(\) should give 1, 0 or -1, not -0.5"),
    ({"result": lambda self, state: None}, r"result\(\)"),
    ({"result": lambda self, state: np.ones(2)}, r"result\(\)"),
    ({"result": lambda self, state: 1 / state}, r"result\(\) raised ZeroDivisionError"),
    ({"legal": lambda self, state: np.arange(2) < state}, r"legal\(\) .* mask"),
    ({"legal": lambda self, state: [1, 1]}, r"legal\(\) .* mask"),
    ({"legal": lambda self, state: [0 if state > 3 else -1]}, r"moves \[0, 0, 0, 0\], legal.* -1"),
    ({"legal": lambda self, state: [0 if state > 3 else 2]}, r"legal\(\) .* 0 to 1, not 2"),
    ({"legal": lambda self, state: [0.0]}, r"legal\(\) should list whole numbers"),
    ({"legal": lambda self, state: None}, r"legal\(\)"),
    ({"legal": lambda self, state: []}, r"At the start, legal\(\)"),
    ({"play": lambda self, state, action: None}, r"play\(\) gave None"),
    ({"play": lambda self, state, action: state - random.randint(0, 1)}, r"play\(\) .* Chance"),
    (IN_A_LIST | {"play": mutating_play}, r"play\(\) changed the state"),
    ({"start": lambda self: random.randint(4, 7)}, r"start\(\)"),
    ({"observe": lambda self, state: np.ones(state + 1)}, r"observe\(\) .* shape"),
    ({"observe": lambda self, state: [state or np.nan]}, r"observe\(\) should give finite"),
    ({"observe": lambda self, state: "seven"}, r"observe\(\)"),
    ({"observe": lambda self, state: [random.random()]}, r"observe\(\) gave two"),
    ({"mover": lambda self, state: 2}, r"mover\(\) should give 0 or 1"),
    ({"symmetries": [(range(8), [1, 0])]}, r"symmetries\[0\] does not hold"),
    ({"symmetries": [([0], [1, 0])]}, "symmetries should hold pairs"),
    ({"actions": 2.0}, "actions should be a whole number"),
]


@pytest.mark.parametrize(("members", "message"), FAULTS)
def test_a_fault_is_named(members, message):
    with pytest.raises(InputError, match=message):
        check_game(nim_with(**members))


def test_the_moves_in_a_refusal_lead_to_the_fault():
    with pytest.raises(InputError) as refusal:
        check_game(nim_with(observe=lambda self, state: [np.inf if state == 2 else state]))
    moves = re.search(r"moves \[(.*?)\]", str(refusal.value))[1]
    assert find_game(Nim).read(moves).state == 2


def test_a_symmetry_must_turn_the_actions_with_the_observation():
    backwards = [*range(6, -1, -1)]
    check_game(type("Turned", (Boxes,), {"symmetries": [([*backwards, 7], backwards)]})())
    with pytest.raises(InputError, match="Turn the actions with the observation"):
        check_game(type("Wrong", (Boxes,), {"symmetries": [([*backwards, 7], range(7))]})())


def test_a_game_that_reaches_most_moves_is_a_tie():
    game = find_game("python:users_games:Nim(most_moves=4)")
    tied, won = game.read("one one one one"), game.read("two two two one")
    assert (tied.is_over, tied.winner, won.winner) == (True, None, 1)


def test_a_player_who_closes_a_box_moves_again():
    boxes = find_game(Boxes)
    assert [boxes.read(range(n)).to_move for n in range(7)] == [0, 1, 0, 1, 1, 0, 1]
    assert boxes.read(range(7)).winner == 1


def test_the_checker_says_what_it_saw():
    survey = check_game(Nim(stones=7, most_moves=5))
    games = find_game(Nim(stones=7, most_moves=5)).random_games(4000)
    ends = Counter((states[-1].winner, states[-1].state > 0) for states in games)
    assert survey.wins == (ends[0, False], ends[1, False])
    assert (survey.ties, survey.cut_off, survey.lengths[::2]) == (0, ends[None, True], (4, 5))
    assert "ran from 0 to 1" in str(survey)


def test_a_result_from_the_first_players_side_is_refused():
    class FirstPlayers(TicTacToe):
        def result(self, state):
            return super().result(state) * (-1) ** sum(map(abs, state))

    with pytest.raises(InputError, match="the second player won all"):
        check_game(FirstPlayers())


def test_a_most_moves_that_cuts_off_every_game_is_refused():
    with pytest.raises(InputError, match="Raise most_moves"):
        check_game(Nim(most_moves=3))


def test_a_long_game_takes_memory_in_proportion():
    game = RulesGame(type("Endless", (Nim,), {"play": lambda *_: 5})(most_moves=4000), "endless")
    tracemalloc.start()
    states = game.read([0] * 4000).history()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000 * len(states)
    assert states[-1].moves == (0,) * 4000


def test_hex_with_a_swap_keeps_its_last_move():
    pytest.importorskip("pyspiel")
    assert check_game("openspiel:hex(board_size=3,swap=true)")[2:4] == (0, 0)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("chess(chess960=true)", "chance"),
        ("kuhn_poker", "chance, and it hides information"),
        ("backgammon", "chance"),
        ("matrix_rps", "do not take turns"),
        ("chinese_checkers(players=3)", "3 players"),
        ("no_such_game", "has no game"),
        ("hex(size=7)", "cannot load"),
    ],
)
def test_an_openspiel_game_of_another_kind_is_refused_with_the_reason(name, reason):
    pytest.importorskip("pyspiel")
    with pytest.raises(InputError, match=reason):
        check_game(f"openspiel:{name}")


@pytest.mark.parametrize("name", ["hex(board_size=4)", "mancala", "dots_and_boxes", "othello"])
def test_an_openspiel_game_has_openspiels_movers_and_winners(name):
    pyspiel = pytest.importorskip("pyspiel")
    for turns in find_game(f"openspiel:{name}").random_games(300):
        state = pyspiel.load_game(name).new_initial_state()
        for turn, action in zip(turns, turns[-1].moves, strict=False):
            assert (turn.to_move, turn.legal_moves) == (
                state.current_player(),
                state.legal_actions(),
            )
            planes = state.observation_tensor()
            signed = np.multiply(planes, 1 - 2 * turn.to_move).tolist()
            assert turn.game.packed([turn]).ravel().tolist() == planes + signed
            state.apply_action(action)
        assert turns[-1].winner == {1: 0, 0: None, -1: 1}[np.sign(state.returns()[0])]
