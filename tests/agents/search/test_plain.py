"""The plain search is the specification of the compiled one."""

import numpy as np
import pytest
import truth
import users_code

import agents
from agents.search import MCTS, PlainMCTS, SearchSettings, discs_of
from agents.search.backends import StateRules
from agents.search.compiled.tree import ROOT
from agents.search.plain import best
from agents.search.settings import match_settings
from stackers_env import Board, Game

BLIND = {"knowledge": False, "chains": False, "proofs": False, "transpositions": False}
BOARDS = [b for seed in (0, 1) for b in truth.prefixes(truth.long_game(seed))[2 + seed % 2 :: 6]]
BOARDS += truth.prefixes(truth.random_game(1))[-3:] + truth.prefixes(truth.full_board(None))[-4:]


@pytest.fixture
def no_close_calls(monkeypatch):
    """The compiled search is in float32, so it may settle a near tie the other way."""

    def checked_best(scores, allowed):
        gaps = np.diff(np.sort(np.where(allowed, scores, -1e9)))[:, -1]
        assert gaps[gaps > 0].min(initial=1) > 2e-6, "choose other positions"
        return best(scores, allowed)

    monkeypatch.setattr("agents.search.plain.best", checked_best)


@pytest.mark.usefixtures("no_close_calls")
@pytest.mark.parametrize(
    "settings",
    [
        SearchSettings(60, **BLIND),
        SearchSettings(60, noise_share=0.25, skip_forced=False, **BLIND),
        SearchSettings(5, gumbel=True, **BLIND),
        SearchSettings(50, gumbel=True, considered=5, **BLIND),
        SearchSettings(64, gumbel=True, considered=16, **BLIND),
        match_settings(0, knowledge=False),
        match_settings(100, knowledge=False),
    ],
)
def test_both_searches_make_the_same_visits(settings):
    rng, shape = np.random.default_rng(0), (len(BOARDS), 16)
    noise = np.float32(rng.gumbel(size=shape) if settings.gumbel else rng.gamma(0.6, size=shape))
    compiled, plain = MCTS(settings), PlainMCTS(StateRules(Game()), settings)
    theirs = compiled.run(truth.arbitrary, discs_of(BOARDS), noise)
    ours = plain.run(lambda boards: truth.arbitrary(discs_of(boards)), BOARDS, noise)
    visits = compiled.forest.nodes[:, ROOT]["visits"]
    searched = ~np.isnan(theirs["value"])
    assert plain.forest.nodes.visit_count[plain.forest.roots].tolist() == visits[searched].tolist()
    for exact in ("peg", "simulations"):
        assert ours[exact].tolist() == theirs[exact].tolist()
    for close in ("policy", "value"):
        assert ours[close] == pytest.approx(theirs[close], abs=1e-3, nan_ok=True)


def test_a_users_rule_chooses_every_move_and_must_choose_a_legal_one():
    board = Board.from_moves("d4 d4 d4 d4")
    agent = agents.load("pretrained-v1,sims=9,select=python:users_code:last_legal")
    assert agent(board) == 14
    search = PlainMCTS(StateRules(Game()), SearchSettings(9), lambda node: 15)
    with pytest.raises(ValueError, match="chose 15"):
        search.run(lambda boards: truth.arbitrary(discs_of(boards)), [board])
    assert users_code.last_legal.calls >= 9


def test_the_plain_backend_keeps_the_tactics_that_its_network_never_learned():
    agent = agents.load("pretrained-v1,sims=12,backend=plain")
    boards = [board for seed in range(8) for board in truth.prefixes(truth.random_game(seed))]
    for board, peg in zip(boards, agent.choose_pegs(boards), strict=True):
        assert peg in truth.right_pegs(board)


@pytest.mark.parametrize("options", ["backend=plain,threads=2", "backend=gpu", "select=best"])
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(ValueError, match=options.rpartition(",")[2].partition("=")[0]):
        agents.load(f"pretrained-v1,{options}")
