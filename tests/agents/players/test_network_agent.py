"""Labels, modules and sampling, against rules that share no code with them."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
import truth
import users_code

import agents
from agents.network.evaluators import make_evaluator
from stackers_env import Board, observe

GAMES = [*map(truth.random_game, range(25)), *map(truth.long_game, range(6))]
GAMES += [truth.full_board(None), truth.full_board(1)]
BOARDS = [board for game in GAMES for board in truth.prefixes(game)]
SEEN = np.array([observe(board) for board in BOARDS])
RIGHT = np.array([[peg in truth.right_pegs(board) for peg in range(16)] for board in BOARDS])
LEGAL = np.array([[peg in board.legal_moves for peg in range(16)] for board in BOARDS])
OBVIOUS = np.array([truth.obvious_value(board) for board in BOARDS], float)  # NaN if it is not
KNOWN = ~np.isnan(OBVIOUS)


def values_of(outcome_logits):
    return (outcome_logits.softmax(1) @ torch.tensor([1.0, 0, -1])).detach().numpy()


@pytest.mark.parametrize("options", ["sims=0", "sims=1,solve=off", "sims=32"])
def test_labels_are_right_on_every_position(options):
    policies, values, proved = agents.load(f"pretrained,{options}").label(SEEN)
    assert set(OBVIOUS[KNOWN]) == {-1, 0, 1}
    assert (policies * RIGHT).sum(1) == pytest.approx(1, abs=1e-5)
    assert (policies[~LEGAL] == 0).all()
    assert (values[KNOWN] == OBVIOUS[KNOWN]).all()
    assert proved[KNOWN].all()
    assert (np.abs(values) <= 1).all()
    for board, value in zip(np.array(BOARDS)[proved], values[proved], strict=True):
        assert len(board.moves) < 54 or value == truth.minimax(board)


def test_the_module_is_right_on_every_position_and_agrees_with_its_agent(monkeypatch):
    # An agent plays in int8, whose rounding would hide a small difference.
    exact = partial(make_evaluator, precision="float32")
    monkeypatch.setattr("agents.network.evaluators.make_evaluator", exact)
    agent = agents.load("pretrained,sims=0")
    logits, outcomes = agent.module()(torch.tensor(SEEN))
    policies = logits.softmax(1).detach().numpy()
    assert (policies * RIGHT).sum(1) == pytest.approx(1, abs=1e-5)
    assert (policies[~LEGAL] == 0).all()
    assert values_of(outcomes)[KNOWN] == pytest.approx(OBVIOUS[KNOWN], abs=1e-5)
    labels = agent.label(SEEN)
    assert np.abs(values_of(outcomes) - labels.values).max() < 1e-4
    assert np.abs(policies - labels.policies)[~labels.proved].max() < 0.002


@pytest.mark.parametrize(
    "make",
    [
        lambda: copy.deepcopy(agents.load("pretrained").module()),
        lambda: agents.new_module(architecture=users_code.ThreeHeads, arguments={"dropOut": 0.0}),
    ],
)
def test_a_module_can_be_tuned_saved_and_played(make, tmp_path):
    before, module = torch.get_rng_state(), make().eval()
    assert torch.equal(before, torch.get_rng_state())
    optimiser = torch.optim.Adam(module.parameters(), 3e-3)
    for _ in range(40):  # teach it the worst first move
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(module(SEEN[:1])[0], torch.tensor([1])).backward()
        optimiser.step()
    tuned = agents.load(f"{agents.save(module, tmp_path / 'new/a.safetensors')},sims=0,trust=on")
    assert tuned(Board()) in (1, 2, 4, 7, 8, 11, 13, 14)
    assert torch.equal(tuned.module()(SEEN)[0], module(SEEN)[0])


def test_what_cannot_be_saved_or_labelled_says_why(tmp_path):
    with pytest.raises(ValueError, match="new_module"):
        agents.save(torch.nn.Linear(128, 19), tmp_path / "a")
    with pytest.raises(ValueError, match="needs a network"):
        agents.load("random").label(SEEN)


@pytest.mark.parametrize(("sims", "temperature"), [(0, 1), (0, 4), (40, 1), (40, 0.5)])
def test_temperature_samples_from_the_sharpened_policy(sims, temperature):
    board = Board.from_moves("a1 d4 d1 b1")
    agent = agents.load(f"pretrained,sims={sims},temperature={temperature}")
    expected = agent.label([observe(board)]).policies[0].astype(float) ** (1 / temperature)
    pegs = agent.choose_pegs([board] * 3000, range(3000))
    assert np.bincount(pegs, minlength=16) / 3000 == pytest.approx(
        expected / expected.sum(), abs=0.03
    )
    assert agent.choose_pegs([board] * 5, range(5)) == pegs[:5]


def test_more_exploration_spreads_the_visits():
    narrow, wide = (
        agents.load(f"pretrained,sims=100,exploration={c_puct}").label(SEEN[:10]).policies
        for c_puct in (0.1, 20)
    )
    assert narrow.max(1).mean() > wide.max(1).mean() + 0.05
