import shlex
import sys
from contextlib import suppress

import gymnasium
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

from agents import load
from agents.players.base import ForfeitError
from agents.players.spec import parse
from stackers_env import Board

SEARCHERS = ["tactical", "alphabeta,depth=2", "mcts,sims=3000", "solver,nodes=1000", "pretrained"]


@pytest.mark.parametrize("spec", [*SEARCHERS, "Pretrained, sims=0", "pretrained,ms=5,solve=off"])
def test_agents_win_and_block(spec):
    agent = load(spec, seed=0)
    assert agent(Board.from_moves("c1 b2 c1 b2 c1 b2")) == 2
    assert agent(Board.from_moves("d4 b2 d4 b3 d4")) == 15
    with pytest.raises(ValueError, match="over"):
        agent(truth.random_game(0))


@pytest.mark.parametrize("spec", ["solver", "alphabeta,depth=12", "pretrained,sims=400"])
def test_endgames_are_played_perfectly(spec):
    agent = load(spec, seed=0)
    for board in truth.late_positions(25, 52):
        assert -truth.minimax(board.play(agent(board))) == truth.minimax(board)


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("nobody", "unknown agent"),
        ("alphabeta,dept=3", "keys are: depth"),
        ("alphabeta,depth=-1", "whole number"),
        ("pretrained,sims=1,ms=1", "not both"),
        ("pretrained,sims=1e10", "1,000,000,000"),
        ("pretrained,threads=0", "from 1 to 256"),
        ("python:no_such_module:f", "cannot load"),
        ("engine:no-such-program", "no such program"),
    ],
)
def test_a_bad_spec_is_explained(spec, reason):
    with pytest.raises(ValueError, match=reason):
        load(spec)


@given(st.text() | st.text().map("pretrained,sims={}".format))
def test_any_text_is_a_spec_or_a_value_error(text):
    with suppress(ValueError):
        assert all(value >= 0 for value in parse(text).options.values())


@pytest.mark.parametrize(
    "code", ["pass", "input(); print('nonsense')", "input(); print(0)", "input(); input()"]
)
def test_an_engine_that_crashes_babbles_cheats_or_hangs_forfeits(code):
    command = shlex.join([sys.executable, "-c", code])
    with load(f"engine:{command},timeout=1") as engine, pytest.raises(ForfeitError):
        engine(Board.from_moves([0] * 4))


def test_an_agent_can_be_an_environments_opponent():
    env = gymnasium.make_vec("Stackers-v0", 4, opponent=load("alphabeta,depth=2"), seat=0)
    env.reset(seed=0, options={"moves": "a1 b2 a1 b3"})
    env.step([0] * 4)
    assert {board.moves[-1] for board in env.unwrapped.boards} == {0}
