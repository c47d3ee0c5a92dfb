import time
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from agents.network.evaluators import make_evaluator
from agents.network.modules import build, network_inputs, weights_of
from stackers_env.errors import InputError
from training import hardware, load_config, train
from training.callbacks.display import Display
from training.config.files import keys_of
from training.config.layers import UNNAMED, continued_config, request_of
from training.config.sizing import SIZED, sized
from training.learning import learner
from training.learning.samples import batch_of
from training.play import host, probe, selfplay

LARGE = {"network.width": 1024, "network.depth": 2}
RESNET = {"network.architecture": "resnet", "network.features": "discs", "network.width": 4}


def sizes(config):
    return [keys_of(config)[key] for key in SIZED]


def test_a_run_grows_with_its_machine_but_keeps_what_was_set():
    quick = load_config("quick")
    assert sized(quick, 2) == quick
    small, medium, large = (sized(quick, workers) for workers in (2, 16, 256))
    assert small.search.simulations < medium.search.simulations < large.search.simulations
    assert small.learning.batch_size < medium.learning.batch_size
    assert large.selfplay.moves_per_iteration >= 4 * 256 * large.selfplay.parallel_games
    assert sized(medium, 256) == medium
    mine = load_config("quick", dict(zip(SIZED, sizes(quick), strict=True)))
    assert sized(mine, 256) == quick


@pytest.mark.parametrize("source", [None, "quick", load_config("quick")], ids=type)
def test_a_resumed_run_keeps_the_first_releases_defaults_on_any_machine(source):
    then = [64, 8, 0.4, 128, 4096, 256, 3.0, 4e-3, 1_000_000, 0.05, 1.0, 0.0, 0]
    released = dict(zip(SIZED, then, strict=True)) | {
        "network.features": "lines",
        "network.width": 128,
        "network.depth": 1,
        "selfplay.random_opening_moves": 6,
        "learning.averaging": 0.99,
        "learning.result_weight": 0.92,
    }
    saved = keys_of(load_config("quick", released))
    assert keys_of(sized(continued_config(saved, UNNAMED, request_of(source, {})), 64)) == saved


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """16 cores, with made-up speeds."""
    speeds = {"int8": 1.0, "float32": 5.0, "bfloat16": 9.0, "cpu": 1.0, "mps": 1.0, "cuda": 9.0}
    for module in (hardware, learner):
        monkeypatch.setattr(module, "usable_cores", lambda: 16)
    monkeypatch.setattr(hardware, "_failure_on", lambda _: None)
    monkeypatch.setattr(hardware, "require_memory", lambda *_: None)
    monkeypatch.setattr(probe, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(probe, "selfplay_rate", lambda *asked: speeds[asked[-1]])
    monkeypatch.setattr(hardware, "samples_a_second", lambda _, on, precision: speeds.get(on, 1))
    return speeds


def allocate(keys):
    config = hardware.fit_config("quick", keys)
    learning, playing = (config.device, learner.learning_threads(config).sparse), config.selfplay
    how = config.workers, selfplay.learners_share(config), probe.playing_device(config.device)
    return learning, playing.precision, playing.parallel_games, how


@pytest.mark.usefixtures("machine")
def test_a_gpu_learns_and_plays_only_what_the_cores_are_slow_at(monkeypatch):
    assert allocate({"device": "cpu"}) == (("cpu", 4), "int8", 256, (16, 4, "cpu"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_: True)
    assert allocate({})[:3] == (("cuda", 1), "int8", 256)
    for keys in (LARGE, RESNET):
        assert allocate(keys)[1:] == ("bfloat16", 1024, (8, 0, "cuda"))


def test_cuda_learns_only_where_it_is_faster(machine, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    machine["cuda"] = 0.5
    assert allocate({})[0] == ("cpu", 4)


@pytest.mark.usefixtures("machine")
def test_a_game_in_python_gets_every_core_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_: True)
    config = hardware.fit_config("quick", {"game.rules": "python:users_games:Nim"})
    assert (config.device, config.workers) == ("cuda", 16)


class CastsToFloat(torch.nn.Linear):
    def __init__(self, inputs, width, depth):
        super().__init__(inputs, 19)

    def forward(self, inputs):
        return super().forward(inputs.float()).split([16, 3], dim=1)


def test_a_network_that_fails_in_bfloat16_plays_in_float32(monkeypatch, tmp_path):
    monkeypatch.setattr(probe, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(probe, "torch_precisions", lambda _: ["float32", "bfloat16"])
    keys = {"network.architecture": CastsToFloat, "network.features": "discs", "workers": 1}
    keys |= {"device": "cpu", "selfplay.precision": "auto", "learning.precision": "float32"}
    assert hardware.fit_config("smoke", keys).selfplay.precision == "float32"


def test_a_choice_that_fails_loses_even_if_it_once_won(monkeypatch, tmp_path):
    monkeypatch.setattr(probe, "cache_folder", lambda: tmp_path)

    def fastest(**rates):
        return probe.fastest("which", ["usual", "other"], rates.__getitem__)

    with pytest.raises(KeyError, match="usual"):
        fastest()
    assert fastest(usual=1) == "usual"
    assert fastest(usual=1, other=2) == "other"  # a failure is not remembered
    assert fastest(usual=9, other=2) == "other"
    assert fastest(usual=1) == "usual"


@pytest.mark.parametrize("features", ["discs", "lines", "patterns"])
def test_only_the_ones_of_the_inputs_are_sent_to_the_device(features, monkeypatch):
    config = load_config("smoke", {"network.features": features})
    positions = hardware.varied_batch(config, 32).positions
    positions[0] = 0
    sent, send = [], torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "to", lambda t, *to: sent.append(t.numel()) or send(t, *to))
    ones = network_inputs(config.network, positions).sum()
    assert sum(sent) == ones > 0


def test_apples_gpu_learns_only_where_it_is_faster(machine, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(InputError, match="no Apple GPU"):
        allocate({"device": "mps"})
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert allocate({})[0] == ("cpu", 4)
    machine["mps"] = 2.0
    assert allocate({})[0] == ("cpu", 4)  # remembered
    learning, _, _, (_, _, playing) = allocate(RESNET)
    assert (learning, playing) == (("mps", 1), "cpu")


def test_what_was_fastest_for_one_game_is_not_assumed_of_another(machine):
    keys = LARGE | {"device": "cpu"}
    assert allocate(keys)[1] != "int8"
    machine["int8"] = 99.0
    assert allocate(keys | {"game.columns": 5})[1] == "int8" != allocate(keys)[1]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_a_gpu_that_is_listed_and_runs_no_kernel_gives_way_to_the_processor(monkeypatch, tmp_path):
    monkeypatch.setattr(probe, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.warns(UserWarning, match="cuda does not work"):
        assert hardware.choose_device(load_config("smoke")) == "cpu"
    with pytest.raises(InputError, match="cannot compute there"):
        hardware.choose_device(load_config({"device": "cuda"}))


@pytest.mark.usefixtures("machine")
def test_a_run_keeps_to_its_callers_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 2)
    assert hardware.choose_device(load_config()) == "cuda:2"


@pytest.mark.parametrize(("asked", "then"), [("auto", "float32"), ("bfloat16", "bfloat16")])
def test_bfloat16_that_was_chosen_elsewhere_is_not_emulated(asked, then, monkeypatch, tmp_path):
    keys = {"workers": 1, "iterations": 1, "monitor.games": 0, "search.simulations": 2}
    keys |= {"selfplay.precision": "int8", "learning.precision": asked, "learning.reuse": 0.1}
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(probe, "is_small", lambda _: False)
        elsewhere.setattr(probe, "torch_precisions", lambda _: ["bfloat16"])
        assert train("smoke", tmp_path, overrides=keys).config.learning.precision == "bfloat16"
    monkeypatch.setattr(probe, "torch_precisions", lambda _: ["float32"])
    with pytest.warns(UserWarning, match="no bfloat16") if asked == "auto" else nullcontext():
        resumed = train("smoke", tmp_path, overrides={"iterations": 2})
    assert resumed.config.learning.precision == then


@pytest.mark.parametrize("keys", [{}, RESNET], ids=["mlp", "resnet"])
def test_every_tensor_follows_the_device(keys, monkeypatch):
    """A `meta` tensor has no values, and cannot be mixed with one that was left behind."""
    seen = []

    def loss(outputs, batch):
        names = vars(batch).keys() - {"states", "numbers", "positions", "later"}
        seen.extend([*outputs, *(getattr(batch, name) for name in names)])
        return learner.default_loss(outputs, batch)

    monkeypatch.setattr(torch.Tensor, "item", lambda _: 0.0)
    config = load_config("smoke", keys | {"learning.loss": loss})
    on_meta = learner.Learner(config.model_copy(update={"device": "meta"}))
    on_meta.gradients(batch_of(config.game.load(), config.game.load().starts(4)))
    seen.extend(parameter.grad for parameter in on_meta._parameters)
    assert {tensor.device.type for tensor in seen} == {"meta"}
    assert torch.float64 not in {tensor.dtype for tensor in seen}  # which MPS lacks

    monkeypatch.setattr(torch.Tensor, "cpu", lambda t: torch.zeros(t.shape) if t.is_meta else t)
    evaluator = make_evaluator(config.network, weights_of(build(config.network)), "float32", "meta")
    assert [part.shape for part in evaluator(np.zeros((5, 2), np.uint64))] == [(5, 16), (5,)]


def test_the_probe_plays_positions_that_differ(monkeypatch):
    seen = []

    def evaluator(discs):
        seen.extend(map(bytes, discs))
        return np.zeros((len(discs), 16)), np.zeros(len(discs))

    monkeypatch.setattr(host, "make_evaluator", lambda *_: evaluator)
    assert probe.selfplay_rate(load_config("smoke"), "cpu", 1, "float32") > 0
    assert len(set(seen[:500])) > 300


def test_a_slow_learner_is_noticed_and_named_once(capsys):
    config = load_config("smoke", {"selfplay.precision": "int8", "workers": 2})
    with selfplay.SelfPlay(config, weights_of(build(config.network))) as workers:
        workers.start(0)
        time.sleep(0.2)
        workers.finish()
    assert workers.waited > 0

    display = Display()
    display._config = config
    for second in range(100):
        display._advise({"seconds": second, "waiting_share": 0.5 * (second > 31)})
    [advice] = [line for line in capsys.readouterr().out.splitlines() if "wait" in line]
    assert "50% of the time" in advice
    assert "search.simulations to about 32" in advice
