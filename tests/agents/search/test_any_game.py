"""The compiled search of other boards and of rules in Python: against plain search and minimax."""

import math
from functools import partial

import numpy as np
import pytest
import truth

from agents.search import MCTS, PlainMCTS, SearchSettings
from agents.search.backends import StateRules
from agents.search.compiled.deep import DeepMCTS
from agents.search.compiled.tree import ROOT
from agents.search.settings import match_settings
from stackers_env import Game
from stackers_env.games.own.game import RulesGame

BLIND = {"knowledge": False, "chains": False, "proofs": False, "transpositions": False}


def in_python(game):
    return RulesGame(StateRules(game), str(game))


def evaluator_of(game):
    return partial(truth.arbitrary, actions=game.pegs)


each_kind = pytest.mark.parametrize(
    "kind", [lambda game: game, in_python], ids=["compiled", "python"]
)


@each_kind
@pytest.mark.parametrize("game", truth.GAMES, ids=str)
@pytest.mark.parametrize(
    "settings",
    [
        SearchSettings(40, noise_share=0.25, skip_forced=False, **BLIND),
        SearchSettings(7, gumbel=True, **BLIND),
        SearchSettings(48, gumbel=True, considered=20, **BLIND),
        match_settings(40, knowledge=False),
    ],
    ids=["puct", "short gumbel", "gumbel", "match"],
)
def test_both_searches_make_the_same_visits(settings, game, kind):
    rules, evaluator, played = kind(game), evaluator_of(game), truth.long_game(0, game)
    boards = truth.prefixes(played)[:: -1 - len(played.moves) // 8]
    rng, shape = np.random.default_rng(0), (len(boards), game.pegs)
    noise = np.float32(rng.gumbel(size=shape) if settings.gumbel else rng.gamma(0.6, size=shape))
    compiled, plain = MCTS(settings, rules), PlainMCTS(StateRules(game), settings)
    theirs = compiled.run(
        evaluator, rules.positions([rules.read(board.moves) for board in boards]), noise
    )
    ours = plain.run(
        lambda states: evaluator(
            rules.packed(rules.positions([rules.read(s.moves) for s in states]))
        ),
        boards,
        noise,
    )
    searched = np.flatnonzero(~np.isnan(theirs["value"]))
    for row, visits in zip(searched, plain.forest.nodes.visit_count, strict=False):
        # For rules in Python, a node lists only the legal actions.
        expected = visits if rules.is_compiled else visits[list(boards[row].legal_moves)]
        tiles = compiled.forest.nodes[row, ROOT:]["visits"]
        assert tiles.ravel()[: len(expected)].tolist() == expected.tolist()
    for exact in ("peg", "simulations"):
        assert ours[exact].tolist() == theirs[exact].tolist()
    for close in ("policy", "value"):
        assert ours[close] == pytest.approx(theirs[close], abs=1e-3, nan_ok=True)


def check_proof(board, result):
    assert result["peg"] in board.legal_moves
    if result["proved"]:
        assert result["value"] == truth.minimax(board) == -truth.minimax(board.play(result["peg"]))


@each_kind
@pytest.mark.parametrize("gumbel", [False, True])
@pytest.mark.parametrize("game", truth.GAMES_WITH_ENDGAMES, ids=str)
def test_proofs_agree_with_minimax(game, gumbel, kind):
    rules, boards = kind(game), truth.endgames(game)
    search = MCTS(SearchSettings(150, gumbel=gumbel, skip_forced=False), rules)
    results = search.run(
        evaluator_of(game), rules.positions([rules.read(board.moves) for board in boards])
    )
    assert results["proved"].mean() > 0.3
    for board, result in zip(boards, results, strict=True):
        check_proof(board, result)


@pytest.mark.parametrize("game", truth.SMALL_GAMES, ids=str)
def test_every_win_and_loss_of_a_small_game_is_proved(game):
    rules, boards = game, truth.boards_of(game)
    deep = DeepMCTS(rules, [evaluator_of(game)], 5000)
    settings = match_settings(10**5, True)._replace(skip_forced=False)
    for board in boards:
        [result] = deep.run(settings, rules.positions([board]), math.inf, reuse=True)
        assert result["proved"] or truth.minimax(board) == 0  # a tie draws visits from the rest
        check_proof(board, result)


@pytest.mark.parametrize("game", [truth.CONNECT4, truth.WIDE], ids=str)
def test_a_pruned_and_reused_tree_keeps_its_moves_apart(game):
    rules, tiles = game, -(-game.pegs // 16)
    deep, settings = DeepMCTS(rules, [evaluator_of(game)], 200), match_settings(600, False)
    [board], nodes = rules.states(rules.starts(1)), deep.forest.nodes[0]
    for _ in range(3):
        [result] = deep.run(settings, rules.positions([board]), math.inf, reuse=True)
        assert result["simulations"] == 600
        for index, state in (queue := [(ROOT, board)]):
            assert (
                deep.forest.positions[0, index, : 2 * game.words] == rules.positions([state])
            ).all()
            children = nodes[index : index + tiles]["child"].ravel()
            queue += [(children[peg], state.play(peg)) for peg in np.flatnonzero(children)]
        assert len(queue) > 30
        board = board.play(result["peg"])


class Corridor:
    """One move at a time, for far longer than it says."""

    actions, most_moves = 2, 3

    def start(self):
        return 0

    def legal(self, state):
        return [1] if state < 200 else []

    def play(self, state, action):
        return state + 1

    def result(self, state):
        return -1

    def observe(self, state):
        return [state]


def test_the_search_knows_that_reaching_most_moves_is_a_tie():
    rules = RulesGame(Corridor(), "corridor")
    search = MCTS(SearchSettings(300, skip_forced=False), rules)
    results = search.run(partial(truth.arbitrary, actions=2), rules.positions([0, 1]))
    assert results[["peg", "value", "proved"]].tolist() == [(1, 0, True), (1, 0, True)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"legal": lambda state: [1, 2] if state else [0, 1]}, "from 0 to 1"),
        ({"legal": lambda state: [0, 1] * (20 if state else 1)}, "once"),
        ({"legal": lambda state: [] if state else [0, 1], "result": lambda _: 0.5}, "result"),
    ],
)
def test_rules_that_break_their_contract_are_refused(change, reason):
    vars(broken := Corridor()).update(change)
    rules = RulesGame(broken, "corridor")
    with pytest.raises(ValueError, match=reason):
        MCTS(SearchSettings(9), rules).run(partial(truth.arbitrary, actions=2), rules.starts(1))


def test_a_board_of_another_game_is_refused():
    with pytest.raises(ValueError, match="not a position of 4x4x4"):
        Game().positions(truth.boards_of(truth.CONNECT4))
