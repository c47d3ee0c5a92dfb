"""Features, the three ways to run a network, and the rules around it, on other boards."""

import numpy as np
import pytest
import torch
import truth
from features import encode

import agents
from agents.network.backprop import SparseMLP
from agents.network.evaluators import make_evaluator
from agents.network.features import NAMES, feature_layout
from agents.network.modules import weights_of
from agents.network.portable import FEATURES
from agents.search import discs_of
from agents.search.evaluator import evaluate_all
from stackers_env import Board, Game, observe

each_game = pytest.mark.parametrize("game", truth.GAMES, ids=str)
each_network = pytest.mark.parametrize(
    "keys", [{"features": "patterns"}, {"features": "lines", "depth": 1}], ids=["patterns", "lines"]
)


def random_module(game, **keys):
    module = agents.new_module(game=game, width=16, **keys).eval()
    generator = torch.Generator().manual_seed(0)
    for parameter in module.parameters():
        parameter.data.normal_(0, 0.1, generator=generator)
    if value := module.network.value:  # each of its inputs is a sum over the symmetries
        value.inner.weight.data /= len(game.symmetries)
    return module


def turned(boards, images):
    return [Board.from_moves([images[peg] for peg in b.moves], b.game) for b in boards]


def seen_in(boards):
    return np.array([observe(board) for board in boards])


def marked(boards, pegs_of):
    return np.array([np.isin(range(board.game.pegs), pegs_of(board)) for board in boards])


@each_game
@pytest.mark.parametrize("name", NAMES)
def test_features_equal_their_tensor_twins_and_turn_with_the_board(game, name):
    boards, layout = truth.boards_of(game), feature_layout(game)
    expected = FEATURES.get(name, torch.nn.Identity)(game)(torch.tensor(seen_in(boards))).numpy()
    assert (encode(game, name, discs_of(boards)) == expected).all()
    assert expected.sum(1).max() <= layout.most_active
    for images, moved in zip(game.symmetries, layout.symmetries, strict=True):
        found = encode(game, name, discs_of(turned(boards[::5], images)))
        assert (found[:, moved[: layout.sizes[name]]] == expected[::5]).all()


@each_game
@each_network
def test_int8_matches_torch_and_shared_weights_turn_with_the_board(game, keys):
    module, boards = random_module(game, activation="relu", **keys), truth.boards_of(game)[::3]
    exact, compiled = (
        make_evaluator(module.config, weights_of(module.network), precision)
        for precision in ("float32", "int8")
    )
    logits, values = exact(discs_of(boards))
    rounded_logits, rounded_values = evaluate_all(compiled, discs_of(boards), game.pegs)
    is_legal = marked(boards, lambda board: board.legal_moves)
    assert logits[is_legal].std() > 0.03
    assert rounded_logits[is_legal] == pytest.approx(logits[is_legal], abs=0.03)
    assert rounded_values == pytest.approx(values, abs=0.02)
    for images in game.symmetries:
        moved_logits, moved_values = exact(discs_of(turned(boards, images)))
        assert np.abs(moved_logits[:, images] - logits).max() < 1e-4
        assert np.abs(moved_values - values).max() < 1e-4


@each_game
def test_int8_squares_exactly_as_torch_does_where_the_weights_need_no_rounding(game):
    module = random_module(game, features="patterns", activation="squared")
    discs = discs_of(truth.boards_of(game))
    weights = weights_of(module.network)
    weights["layers.0.weight"] = np.sign(weights["layers.0.weight"]) / 16
    exact, compiled = (
        evaluate_all(make_evaluator(module.config, weights, precision), discs, game.pegs)
        for precision in ("float32", "int8")
    )
    is_legal = marked(truth.boards_of(game), lambda board: board.legal_moves)
    assert exact[0][is_legal].std() > 0.03
    assert compiled[0][is_legal] == pytest.approx(exact[0][is_legal], abs=1e-4)
    assert compiled[1] == pytest.approx(exact[1], abs=1e-4)


@each_game
@each_network
def test_the_sparse_pass_gives_torchs_outputs_and_gradients(game, keys):
    module, discs = random_module(game, **keys), discs_of(truth.boards_of(game))
    network, found = module.network, []
    inputs = torch.from_numpy(encode(game, keys["features"], discs)).float()
    for outputs in (network(inputs), SparseMLP(module.config, network, 2)(discs)):
        loss = torch.cat(outputs, 1).sin().sum()
        found.append([*outputs, *torch.autograd.grad(loss, list(network.parameters()))])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


def check_rules(boards, logits, outcomes):
    policies = torch.as_tensor(logits).softmax(1).numpy()
    values = torch.as_tensor(outcomes).softmax(1).numpy() @ [1, 0, -1]
    obvious = np.array([truth.obvious_value(board) for board in boards], float)
    assert (policies * marked(boards, truth.right_pegs)).sum(1) == pytest.approx(1, abs=1e-5)
    assert (policies[~marked(boards, lambda board: board.legal_moves)] == 0).all()
    assert values[~np.isnan(obvious)] == pytest.approx(obvious[~np.isnan(obvious)], abs=1e-5)
    return values


@each_game
def test_the_module_plays_the_rules_and_agrees_with_its_agent(game, tmp_path):
    module, boards = random_module(game).requires_grad_(False), truth.boards_of(game)
    values = check_rules(boards, *module(seen_in(boards)))
    agent = agents.load(f"{agents.save(module, tmp_path / 'a.safetensors')},sims=0")
    assert agent.label(seen_in(boards)).values == pytest.approx(values, abs=0.02)


@pytest.mark.parametrize("game", [truth.CONNECT4, Game(3, 2, 2, 2, misere=True)], ids=str)
@pytest.mark.slow
def test_an_onnx_model_plays_the_rules_as_its_module_does(game, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    module, boards = random_module(game).requires_grad_(False), truth.boards_of(game)
    model = agents.export_onnx(agents.save(module, tmp_path / "a.safetensors"), tmp_path / "a.onnx")
    outputs = runtime.InferenceSession(model).run(None, {"observations": seen_in(boards)})
    check_rules(boards, *outputs)
    for found, expected in zip(outputs, module(seen_in(boards)), strict=True):
        assert found == pytest.approx(expected.numpy(), abs=1e-3)
