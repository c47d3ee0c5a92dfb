import functools
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import users_code
from commandline import environment, succeed

import agents
import training
from agents.network.checkpoint import SHIPPED, load_checkpoint, read_checkpoint

SMALL = {"workers": 1, "monitor.games": 0, "search.simulations": 4, "iterations": 4}
OWN_PARTS = {
    "network.architecture": users_code.ThreeHeads,
    "network.arguments": {"dropOut": 0.2},
    "learning.loss": users_code.loss_with_reply,
    "learning.optimiser": users_code.Quirky,
}


def small(keys=()):
    return training.load_config("smoke", SMALL | dict(keys))


def weights(run):
    return read_checkpoint(run.checkpoints[-1]).weights


def process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return handlers, torch.get_rng_state().tolist(), torch.get_num_threads()


def test_training_is_silent_tidy_and_the_same_in_any_thread(tmp_path, capfd):
    threads, config = torch.get_num_threads(), small(OWN_PARTS)
    torch.set_num_threads(3)
    before, seen = process_state(), []
    run = training.train(config, str(tmp_path / "a"), [lambda run: seen.append(run.metrics[-1])])
    with ThreadPoolExecutor(2) as pool:
        others = list(pool.map(lambda name: training.train(config, tmp_path / name), "bc"))
    after = process_state()
    torch.set_num_threads(threads)
    assert after == before
    assert capfd.readouterr() == ("", "")
    for other in others:
        np.testing.assert_equal(weights(other), weights(run))
    opened = training.Run(tmp_path / "a")
    assert (opened.config, opened.metrics) == (run.config, seen)
    assert [path.stem for path in opened.checkpoints] == [f"{n:08}" for n in (0, 1, 2, 4)]
    assert "4 iterations" in repr(opened)


def fails(run):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        (lambda run: run.stop(), None),
        (lambda _: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (fails, ZeroDivisionError),
    ],
)
def test_any_stop_saves_and_resuming_with_ones_own_parts_is_exact(stop, error, tmp_path):
    def at_two(run):
        if len(run.metrics) == 2:
            stop(run)

    try:
        training.train(small(OWN_PARTS), tmp_path / "a", [at_two])
    except BaseException as raised:
        assert type(raised) is error
    else:
        assert error is None
    seen = []
    count = [lambda run: seen.append(len(run.metrics))]
    resumed = training.train(None, tmp_path / "a", count, trust=True)
    assert seen == [3, 4]
    whole = training.train(small(OWN_PARTS), tmp_path / "b")
    np.testing.assert_equal(weights(resumed), weights(whole))


def test_callbacks_see_the_last_rating_and_the_end(tmp_path):
    seen, ends = [], []

    class Short(training.Callback):
        def on_end(self, run):
            ends.append("short")

    class Long(training.Callback):
        def on_end(self, run, error):
            ends.append(error)

    callbacks = [lambda run: seen.append(dict(run.metrics[-1])), lambda run: run.stop()]
    run = training.train(small({"monitor.games": 4}), tmp_path, [*callbacks, Short(), Long()])
    assert "rating" in seen[-1]
    assert run.metrics == seen[-1:]
    assert ends == [None, "short"]


def test_own_parts_work_from_the_command_line_and_each_loss_is_shown(tmp_path):
    keys = SMALL | {
        "network.architecture": "python:users_code:ThreeHeads",
        "network.arguments.dropOut": 0.2,
        "learning.loss": "python:users_code:loss_with_reply",
        "learning.optimiser": "python:users_code:Quirky",
    }
    flags = [f"--set={key}={value}" for key, value in keys.items()]
    assert "| reply <b>$ " in succeed("train", "--config", "smoke", "--run-dir", tmp_path, *flags)
    run = training.Run(tmp_path)
    assert all(row["reply <b>$"] > 0 for row in run.metrics)
    assert 'alt="reply &lt;b&gt;$"' in (tmp_path / "report/report.html").read_text()
    assert run.config.network == small(OWN_PARTS).network
    assert training.match(run.agent("sims=8", trust=True), "random", games=10).wins > 5


def test_objects_without_a_name_stay_with_their_own_config(tmp_path):
    def scaled(factor):
        return lambda outputs, _: {"mine": outputs[1].sum() * 0 + factor}

    class Local(users_code.TinyNetwork):
        pass

    parts = {
        "network.architecture": Local,
        "learning.optimiser": functools.partial(torch.optim.SGD, lr=0.1),
        "iterations": 1,
    }
    first, _ = (small(parts | {"learning.loss": scaled(factor)}) for factor in (1, 2))
    run = training.train(first, tmp_path, [lambda run: run.log(extra=np.float32(0.5))])
    assert (run.metrics[0]["mine"], run.metrics[0]["extra"]) == (1, 0.5)
    assert isinstance(agents.load(f"{run},trust=on").module().network, Local)
    with pytest.raises(ValueError, match="give load_config that object again"):
        training.train(None, tmp_path, trust=True)


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        (lambda outputs, _: outputs[0].sum(), "dict"),
        (lambda outputs, _: {"a": outputs[0]}, "scalar"),
        (lambda outputs, _: {"score": outputs[0].sum()}, "another name"),
    ],
)
def test_a_loss_of_the_wrong_form_is_explained(loss, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        training.train(small({"learning.loss": loss}), tmp_path)


def test_start_from_gives_the_size_that_the_user_left_open(tmp_path):
    overrides = SMALL | {"start_from": "pretrained-v1", "iterations": 1}
    assert training.load_config("quick", overrides).network.depth == 2
    run = training.train("smoke", tmp_path / "a", overrides=overrides)
    first = load_checkpoint(run.checkpoints[0])
    np.testing.assert_equal(first.weights, load_checkpoint(SHIPPED["pretrained-v1"]).weights)
    longer = training.train("smoke", run, overrides=overrides | {"iterations": 2})
    assert len(longer.metrics) == 2
    with pytest.raises(ValueError, match=r"needs network\.width = 256"):
        training.train("smoke", tmp_path / "b", overrides=overrides | {"network.width": 64})


def test_a_notebook_shows_progress_and_its_interrupt_saves(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    pytest.importorskip("ipykernel")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    kernel, client = manager.start_new_kernel(cwd=tmp_path, env=environment() | {"PATH": path})
    shown = []

    def watch(message):
        if message["msg_type"] == "update_display_data":
            shown.append(message["content"]["data"]["text/plain"])
            if len(shown) == 2:
                kernel.interrupt_kernel()

    try:
        code = "import training; training.train('smoke', 'a', overrides={'minutes': 60})"
        reply = client.execute_interactive(code, output_hook=watch, timeout=400)["content"]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["ename"] == "KeyboardInterrupt"
    assert "policy loss" in shown[0]
    run = training.Run(tmp_path / "a")
    assert int(run.checkpoints[-1].stem) == len(run.metrics) > 0
