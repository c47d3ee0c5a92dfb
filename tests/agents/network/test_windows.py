"""The window network: torch, the sparse learner and int8 agree, and symmetries change nothing."""

import json

import numpy as np
import pytest
import torch
from commandline import ROOT
from users_games import Nim, Pawns

import agents
import training
from agents.network.backprop import SparseMLP
from agents.network.cost import cost_of
from agents.network.evaluators import make_evaluator
from agents.network.features import features_of
from agents.network.modules import build, network_inputs, weights_of
from agents.search.evaluator import evaluate_all
from stackers_env import InputError

GOMOKU = {"game.columns": 6, "game.rows": 5, "game.levels": 1}
SAMPLE = ROOT / "tests/samples/v4/window_outputs.json"
GAMES = {
    "othello": ({"game.rules": "python:examples.othello:Othello(size=6)"}, 8),
    "hex": ({"game.rules": "python:examples.hex:Hex(size=5)", "network.depth": 1}, 4),
    "pawns": ({"game.rules": Pawns, "network.width": 33}, 2),
    "clobber": ({"game.rules": "openspiel:clobber(rows=3,columns=4)"}, 1),
    "gomoku": (GOMOKU, 4),
}


@pytest.fixture(scope="module", params=GAMES)
def case(request):
    keys, symmetries = GAMES[request.param]
    if "openspiel" in str(keys):
        pytest.importorskip("pyspiel")
    config = training.load_config("quick", {"network.width": 32} | keys).network
    game, network = config.game.load(), build(config)
    assert config.features == "windows"
    assert len(features_of(config).input_symmetries) == symmetries
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.03 * torch.randn(parameter.shape, generator=generator)
    positions = game.replay(*game.random_openings(40, 16, np.random.default_rng(0)))[1]
    return config, game, network, game.packed(positions)


def test_a_turned_position_gets_the_turned_policy_and_the_same_value(case):
    config, game, network, packed = case
    logits, outcome = network(network_inputs(config, packed))
    assert logits.std() > 0.02
    for symmetry, order in enumerate(game.action_orders):
        turned = game.turned(packed, np.full(len(packed), symmetry))
        outputs = network(network_inputs(config, turned))
        torch.testing.assert_close(outputs, (logits[:, order], outcome), atol=1e-4, rtol=1e-4)


def test_the_sparse_learner_has_autograds_outputs_and_gradients(case):
    config, game, network, packed = case
    packed = game.turned(packed, np.arange(len(packed)) % len(game.action_orders))
    found = []
    for outputs in (network(network_inputs(config, packed)), SparseMLP(config, network, 2)(packed)):
        loss = sum(output.sin().sum() for output in outputs)
        found.append([*outputs, *torch.autograd.grad(loss, [*network.parameters()])])
    torch.testing.assert_close(*found, atol=2e-3, rtol=1e-3)


def test_int8_is_near_float(case):
    config, game, network, packed = case
    rough, exact = (
        evaluate_all(make_evaluator(config, weights_of(network), precision), packed, game.actions)
        for precision in ("int8", "float32")
    )
    assert np.abs(rough[0] - exact[0]).max() < 0.1 * exact[0].std()
    assert np.abs(rough[1] - exact[1]).max() < 0.02


def test_saved_weights_keep_their_meaning(case):
    """A checkpoint holds no layout. Weights by a formula stand in for one, which would be large."""
    config, game, _, _ = case
    network, states = build(config), next(game.random_games(1)) if config.game.rules else []
    for parameter in network.parameters():
        waves = torch.arange(parameter.numel()).double().sin().float()
        parameter.data = 0.1 * waves.view_as(parameter)
    positions = game.positions([states[3] if states else game.read([0, 7, 8])])
    outputs = torch.cat(network(network_inputs(config, game.packed(positions))), 1)[0]
    assert outputs.tolist() == pytest.approx(json.loads(SAMPLE.read_text())[str(game)], abs=1e-4)


def test_an_agent_answers_the_same_for_states_observations_and_onnx(tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    onnxruntime = pytest.importorskip("onnxruntime")
    module = agents.new_module(game="python:examples.hex:Hex(size=5)", width=16)
    agents.save(module, tmp_path / "a.safetensors")
    agent = agents.load(f"{tmp_path / 'a.safetensors'},sims=0", trust=True)
    states = next(agent.game.random_games(1))[:-1]
    seen, masks = agent.game.seen_in(states), agent.game.masks(agent.game.positions(states))
    assert agent.act(seen, masks).tolist() == agent.choose_pegs(states)
    agents.export_onnx(module, tmp_path / "a.onnx")
    outputs = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"observations": seen})
    for output, expected in zip(outputs, module(seen), strict=True):
        np.testing.assert_allclose(output, expected.detach(), atol=1e-5)


def test_a_checkpoint_is_refused_once_its_actions_have_other_cells(tmp_path, monkeypatch):
    path = agents.save(agents.new_module(game=Pawns, width=16), tmp_path / "a.safetensors")
    backwards = type("Pawns", (Pawns,), {"action_cells": Pawns.action_cells[::-1]})
    monkeypatch.setattr("users_games.Pawns", backwards)
    with pytest.raises(InputError, match="action_cells"):
        agents.load(path, trust=True)


def test_a_kind_of_cell_that_no_random_game_showed_is_still_seen():
    module = agents.new_module(game=Pawns, width=16)
    seen = np.zeros((2, 2, 4, 3), np.float32)
    seen[1, :, 1, 1] = 1  # a pawn of each side on one square
    assert not torch.equal(*module(seen)[1])


def test_flops_count_what_is_looked_up():
    config = training.load_config("quick", GOMOKU | {"network.width": 32}).network
    anywhere = 30 + 6 * (16 + 15) + 5 * (10 + 6 + 2 * 2)
    at_edges = 4 * (20 - 6) + 4 * (15 - 3) + 4 * 12
    dense = 60 * 32 + 30 * 32 + 32 * 32 + 32 * 33
    assert cost_of(config).flops == 2 * (32 * (anywhere + at_edges) + dense)


def test_windows_need_planes_and_the_mlp():
    assert training.load_config("quick", {"game.rules": Nim}).network.features == "discs"
    with pytest.raises(InputError, match="needs planes of 0 and 1"):
        agents.new_module(game=Nim, features="windows")
    with pytest.raises(InputError, match="needs planes of 0 and 1"):
        agents.new_module(features="windows")
    with pytest.raises(InputError, match="resnet architecture needs"):
        agents.new_module(game=Pawns, features="windows", architecture="resnet")
