"""A move of a user's rules, or of OpenSpiel's, reads as it is shown."""

import pytest
from users_games import Nim

from examples.othello import Othello
from stackers_env import InputError
from stackers_env.games.lookup import find_game
from stackers_env.games.own.game import RulesGame
from stackers_env.records import parse_line


def unchecked(name):
    pytest.importorskip("pyspiel")
    from stackers_env.games.own.spiel import SpielRules

    return RulesGame(SpielRules(name), name)


def named(*names):
    return RulesGame(type("Named", (Nim,), {"action_name": lambda _, __, a: names[a]})(), "nim")


@pytest.mark.parametrize(
    "name",
    [
        "chess",
        "tic_tac_toe",
        "othello",
        "mancala",
        "dots_and_boxes",
        "amazons",
        "nim",
        "go(board_size=5)",
    ],
)
def test_what_is_printed_reads_back_as_the_same_game(name):
    game = unchecked(name)
    for states in game.random_games(120):
        moves = states[-1].moves[:150]
        assert parse_line(game.start().names_of(moves), game)[0].moves == moves


def test_an_exact_name_comes_before_another_case():
    chess, opening = unchecked("chess"), "d4 d5 c3 e6 Bd2 Bb4 a3 Bxc3"
    for move in ("Bxc3", "bxc3"):
        assert chess.read(opening).action_name(chess.read(f"{opening} {move}").moves[-1]) == move
    with pytest.raises(InputError, match=r"move 9: it could be (Bxc3 or bxc3|bxc3 or Bxc3)"):
        chess.read(f"{opening} BXC3")
    assert parse_line("1. f3 e5 2. g4 Qh4# 0-1  # a fool's mate", chess)[0].winner == 1


def test_othello_reads_with_no_spaces_and_no_passes():
    game, passes = find_game(Othello(size=4)), 0
    for states in game.random_games(300):
        end = states[-1]
        names = game.start().names_of(end.moves).split()
        placed = [name for name in names if name != "pass"]
        passes += len(names) - len(placed)
        for form in (" ".join(names), "".join(placed), "".join(placed).upper(), placed):
            assert game.read(form) == end
    assert passes


def test_a_name_that_is_a_number_comes_before_an_actions_number():
    assert named("1", "2").read("1 2").moves == (0, 1)
    assert named("1", "2").read([1, 0]).moves == (1, 0)


def test_text_that_could_be_two_games_is_refused():
    with pytest.raises(InputError, match="move 1: it could be take or take take"):
        named("take", "take take").read("take take")


def test_moves_that_share_a_name_are_shown_apart():
    game = named("take", "take")
    assert game.read(game.start().names_of([1, 0])).moves == (1, 0)


@pytest.mark.parametrize(
    ("text", "reason"), [("one three", "move 2"), ("1 1 1 0 0", "already over")]
)
def test_a_bad_move_is_named(text, reason):
    with pytest.raises(InputError, match=reason):
        find_game(Nim).read(text)
