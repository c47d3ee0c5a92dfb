from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
import torch
import truth
from features import encode
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents import load
from agents.network.backprop import SparseMLP
from agents.network.checkpoint import FORMAT, PRETRAINED, Checkpoint, load_checkpoint
from agents.network.config import NetworkConfig
from agents.network.evaluators import make_evaluator
from agents.network.features import feature_layout
from agents.network.modules import build, load_weights, weights_of
from agents.network.portable import FEATURES
from agents.runtime.archive import Format
from agents.search import discs_of
from agents.search.evaluator import evaluate_all
from stackers_env import SYMMETRIES, Board, Game

GAME, LINES = Game(), NetworkConfig(features="lines", depth=2)
BOARDS = [board for seed in range(6) for board in truth.prefixes(truth.long_game(seed))]
BOARDS += [board for seed in range(6) for board in truth.prefixes(truth.random_game(seed))]
IS_LEGAL = np.array([[peg in board.legal_moves for peg in range(16)] for board in BOARDS])


def random_weights(config):
    rng = np.random.default_rng(0)
    shapes = weights_of(build(config))
    spreads = {"value.inner.weight": 0.01}  # as each of its inputs is a sum of eight units
    return {
        name: np.float32(rng.normal(0, spreads.get(name, 0.08), array.shape))
        for name, array in shapes.items()
    }


def turned(symmetry):
    return discs_of([Board.from_moves([SYMMETRIES[symmetry][p] for p in b.moves]) for b in BOARDS])


@pytest.mark.parametrize("name", ["lines", "patterns"])
def test_features_in_bits_equal_features_in_matrices(name):
    observations = [truth.observation(board.moves, board.to_move) for board in BOARDS]
    assert encode(GAME, "discs", discs_of(BOARDS)).tolist() == observations
    expected = FEATURES[name](GAME)(torch.tensor(observations).float()).numpy()
    assert (encode(GAME, name, discs_of(BOARDS)) == expected).all()
    for symmetry, moved in enumerate(feature_layout(GAME).symmetries[:, : expected.shape[1]]):
        assert (encode(GAME, name, turned(symmetry))[:, moved] == expected).all()


@pytest.mark.parametrize("symmetry", range(8))
def test_shared_weights_commute_with_symmetries(symmetry):
    evaluator = make_evaluator(LINES, random_weights(LINES), "float32")
    (logits, values), (moved_logits, moved_values) = map(evaluator, (turned(0), turned(symmetry)))
    assert moved_logits[:, SYMMETRIES[symmetry]] == pytest.approx(logits, abs=1e-4)
    assert moved_values == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize(
    "config",
    [
        NetworkConfig(features="lines", width=128, depth=1),
        NetworkConfig(features="lines", width=72, depth=2),
        NetworkConfig(features="patterns", width=448, depth=0),
        NetworkConfig(features="discs", depth=0, share_weights=False),
    ],
)
def test_the_compiled_network_matches_torch(config):
    config = config.model_copy(update={"activation": "relu"})  # squares magnify the rounding
    exact, compiled = (
        evaluate_all(
            make_evaluator(config, random_weights(config), precision), discs_of(BOARDS), 16
        )
        for precision in ("float32", "int8")
    )
    assert exact[0][IS_LEGAL].std() > 0.1
    assert compiled[0][IS_LEGAL] == pytest.approx(exact[0][IS_LEGAL], abs=0.05)
    assert compiled[1] == pytest.approx(exact[1], abs=0.03)


def test_what_the_compiled_network_remembers_changes_no_result():
    rng = np.random.default_rng(0)
    floors = rng.integers(1 << 16, size=(2, 5000), dtype=np.uint64)  # enough to share slots
    discs = np.stack([floors[0] & ~floors[1], floors[1] & ~floors[0]], axis=1)
    discs[0] = 0  # the empty board looks like a slot that was never used
    forwards, backwards = (make_evaluator(LINES, random_weights(LINES), "int8") for _ in range(2))
    logits, values = evaluate_all(forwards, discs, 16)
    assert values[0] != 0
    for evaluator in (forwards, backwards):
        other_logits, other_values = evaluate_all(evaluator, discs[::-1].copy(), 16)
        assert (other_logits[::-1] == logits).all()
        assert (other_values[::-1] == values).all()


@pytest.fixture
def saved(tmp_path):
    config, path = NetworkConfig(features="lines", width=8, depth=0), tmp_path / "a.safetensors"
    path.write_bytes(Checkpoint(config, random_weights(config)).to_bytes())
    return path


def test_foreign_damaged_and_newer_checkpoints_say_which(saved):
    whole, (weights, header) = saved.read_bytes(), FORMAT.read(saved)
    huge = header | {"network": header["network"] | {"width": 65_536, "depth": 256}}
    for reason, write in {
        "not a Stackers checkpoint": lambda: torch.save({}, saved),
        "but not a Stackers": lambda: safetensors.numpy.save_file(weights, saved),
        "cut short": lambda: saved.write_bytes(whole[:-100]),
        "checksum": lambda: saved.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1])),
        "newer": lambda: Format("checkpoint", FORMAT.version + 1).write(saved, weights, header),
        "memory": lambda: FORMAT.write(saved, weights, huge),
    }.items():
        write()
        with pytest.raises(ValueError, match=reason):
            load_checkpoint(saved)


@given(place=st.integers(0, 900), junk=st.binary(min_size=1, max_size=4))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_changed_checkpoint_is_refused_or_unharmed(saved, place, junk):
    whole, changed = saved.read_bytes(), saved.with_name("changed")
    changed.write_bytes(whole[:place] + junk + whole[place + len(junk) :])
    with suppress(ValueError):
        loaded = load_checkpoint(changed)
        np.testing.assert_equal(loaded.weights, load_checkpoint(saved).weights)


def test_a_checkpoint_imports_nothing_unless_trusted(saved, tmp_path, monkeypatch):
    mark = tmp_path / "imported"
    (tmp_path / "planted.py").write_text(f"open({str(mark)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    saved.write_bytes(
        Checkpoint(NetworkConfig(architecture="python:planted:Network"), {}).to_bytes()
    )
    with pytest.raises(ValueError, match="--trust"):
        load(saved)
    assert not mark.exists()


def test_the_pretrained_agent_is_small():
    assert PRETRAINED.stat().st_size < 10_000_000


def is_smooth(network, inputs):
    """Where no unit is within rounding of 0, at which a ReLU's gradient may go either way."""
    first, *blocks, _ = network.layers
    units = [stream := first(inputs)]
    for inner, outer in zip(blocks[::2], blocks[1::2], strict=True):
        units.append(hidden := inner(stream.relu()))
        units.append(stream := stream + outer(hidden.relu()))
    return (torch.cat(units, 1).abs() > 1e-6).all(1)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"features": "lines", "depth": 2},
        {"width": 8, "depth": 0, "features": "discs"},
        {"features": "lines", "width": 200, "depth": 2},
        {"features": "lines", "width": 21, "depth": 2, "share_weights": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_sparse_pass_gives_torchs_outputs_and_gradients(keys, threads):
    config, discs = NetworkConfig(**keys), discs_of(BOARDS)
    load_weights(network := build(config), random_weights(config))
    inputs = torch.from_numpy(encode(GAME, config.features, discs)).float()
    kept = is_smooth(network, inputs)
    assert kept.float().mean() > 0.98
    inputs, discs, found = inputs[kept], discs[kept.numpy()], []
    for outputs in (network(inputs), SparseMLP(config, network, threads)(discs)):
        loss = torch.cat(outputs, 1).sin().sum()
        found.append([*outputs, *torch.autograd.grad(loss, list(network.parameters()))])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)
