import numpy as np
import pytest
import torch
import truth
import users_code
from commandline import succeed

import agents
from agents.network.checkpoint import PRETRAINED, load_checkpoint
from agents.network.evaluators import make_evaluator
from stackers_env import Board, InputError, observe
from stackers_env.games.gravity.game import discs_of
from training.runs.folder import RunFolder


def test_exported_positions_are_well_formed(smoke_run, tmp_path):
    succeed("export", smoke_run, tmp_path / "data.npz")
    with np.load(tmp_path / "data.npz") as data:
        discs = data["observations"].reshape(-1, 2, 4, 16)
        assert data["game_ids"][-1] + 1 == RunFolder(smoke_run).read_metrics()[-1]["games"]
        assert (np.diff(discs.sum(1), axis=1) <= 0).all()  # no disc floats
        assert set(discs[:, 1].sum((1, 2)) - discs[:, 0].sum((1, 2))) == {0, 1}
        assert (data["action_masks"] == (discs.sum((1, 2)) < 4)).all()
        assert (data["policies"] * data["action_masks"]).sum(1) == pytest.approx(1, abs=1e-5)
        assert np.corrcoef(data["values"], data["outcomes"])[0, 1] > 0.5


@pytest.mark.slow
def test_onnx_without_rules_is_the_bare_network(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    succeed("export", "pretrained", tmp_path / "network.onnx", "--no-rules")
    boards, checkpoint = truth.prefixes(truth.long_game(0)), load_checkpoint(PRETRAINED)
    session = onnxruntime.InferenceSession(tmp_path / "network.onnx")
    logits, outcomes = session.run(None, {"observations": np.array([observe(b) for b in boards])})
    expected = make_evaluator(checkpoint.config, checkpoint.weights, "float32")(discs_of(boards))
    chances = np.exp(outcomes) / np.exp(outcomes).sum(1, keepdims=True)
    assert logits == pytest.approx(expected[0], abs=1e-3)
    assert chances[:, 0] - chances[:, 2] == pytest.approx(expected[1], abs=1e-4)


def test_onnx_plays_as_the_agents_module_by_default(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    succeed("export", "pretrained", tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    games = [*map(truth.random_game, range(10)), truth.full_board(None)]
    seen = np.array([observe(board) for game in games for board in truth.prefixes(game)])
    expected = agents.load("pretrained").module()(seen)
    for found, wanted in zip(session.run(None, {"observations": seen}), expected, strict=True):
        assert found == pytest.approx(wanted.detach().numpy(), abs=1e-3)

    threatened = [game for game in map(truth.random_game, range(100)) if game.winner is not None]
    boards = [Board.from_moves(game.moves[:-1]) for game in threatened]
    logits, _ = session.run(None, {"observations": np.array([observe(b) for b in boards])})
    for board, peg in zip(boards, logits.argmax(1), strict=True):
        assert truth.winner((*board.moves, int(peg))) == board.to_move


@pytest.mark.parametrize("rules", [True, False])
@pytest.mark.slow
def test_onnx_keeps_a_networks_further_outputs(tmp_path, rules):
    onnxruntime = pytest.importorskip("onnxruntime")
    module = agents.new_module(
        architecture=users_code.ThreeHeads, arguments={"dropOut": 0.1}, features="discs"
    ).eval()
    saved = agents.save(module, tmp_path / "a.safetensors")
    session = onnxruntime.InferenceSession(
        agents.export_onnx(saved, tmp_path / "a.onnx", rules, trust=True)
    )
    seen = np.array([observe(board) for board in truth.prefixes(truth.random_game(0))])
    expected = (module if rules else module.network)(torch.from_numpy(seen))[2]
    [found] = session.run(["output_2"], {"observations": seen})
    assert found == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_own_features_are_never_exported_as_if_they_had_the_rules(tmp_path):
    pytest.importorskip("onnxscript")
    saved = agents.save(
        agents.new_module(features=users_code.disc_differences), tmp_path / "a.safetensors"
    )
    with pytest.raises(InputError, match="--no-rules"):
        agents.export_onnx(saved, tmp_path / "a.onnx", trust=True)
