"""Every benchmark, at its smallest size. These check that it runs and reports, not its figures."""

import os
import re
import subprocess
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from commandline import ROOT

from benchmarks import checkouts
from training import train

NETWORK = "pretrained-v1"
HELPERS = {"checkouts", "grhino", "release_side", "scores", "timing"}
# These compile a peer in JAX, start other checkouts, or train many runs.
SLOW = {"ablations", "datasets", "environments", "games", "gpu", "learning", "own_games"}
SLOW |= {"ideas", "memory", "release", "search"}
ON_RAY = {"cluster"}  # which `cluster_scenario.py` runs

# For each: the arguments of its `main`, and something that it prints only at the end.
SMALLEST = {
    "ablations": ({"minutes": 0.01, "seeds": 1, "games": 2, "only": "warm-up"}, "warm-up"),
    "baselines": ({"games": 2, "only": "v1,sims=0"}, r"with tactics: \d+"),
    "datasets": ({"share": 0.0001}, r"minari.*MB of memory"),
    "environments": ({"rounds": 1}, r"Pgx othello .*x"),
    "games": ({"iterations": 1, "rounds": 1}, r"mctx .*1\.00x"),
    "gil": ({"network": NETWORK, "seconds": 1}, r"GIL for [\d.]+%"),
    "gpu": ({"device": "cpu", "seconds": 0.01, "only": "default"}, r"(?s)and back.*\n0 failed"),
    "ideas": ({"minutes": 0.001, "seeds": 1, "games": 2}, r"(?s)ActionValues.*%"),
    "ladder": ({"top": 1}, r"189 .* 189"),
    "latency": ({"games": 1}, r"first move: [\d.]+ s"),
    "learning": ({"commit": "HEAD", "minutes": 0.01, "games": 2}, r"against HEAD: .*%"),
    "match_ablations": ({"spec": f"{NETWORK},sims=4", "games": 2}, r"no transpositions: .*%"),
    "memory": ({"config": "smoke", "minutes": 0.01}, r"\d{3} MiB at the peak"),
    "opponents": ({"games": 8, "steps": 2}, r"sims=32 .*act"),
    "own_games": ({"only": "clobber", "minutes": 0.02, "share": 0}, r"against mcts.*: [\d.]+%"),
    "own_loop": ({"iterations": 1, "rounds": 1}, r"ratio \d+%"),
    "positions": ({"count": 0}, "all"),
    "reanalyse": ({"iterations": 1, "seeds": 1, "games": 2}, r"equal time .*\d"),
    "release": ({"commit": "HEAD", "network": NETWORK, "rounds": 1}, "256 of 256"),
    "review": ({"games": 1, "agent": f"{NETWORK},sims=50", "nodes": 200_000}, "processor time"),
    "scaling": ({"network": NETWORK, "rounds": 4}, "One learner core"),
    "scheduling": ({"network": NETWORK, "cores": "2", "seconds": 0.01}, r"\d+% +\d+%"),
    "search": ({"network": NETWORK, "budgets": "8", "rounds": 1}, r"(?s)Search alone.*1\.00x"),
    "solver": ({"every": 100}, " 0 wrong"),
    "strength": ({"network": NETWORK, "ms": 1, "games": 2, "thread_games": 2}, "Two threads.*%"),
}

pytestmark = pytest.mark.skipif(not find_spec("mctx"), reason="needs the bench extra")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None, raising=False)


def test_none_is_left_out():
    names = {file.stem for file in ROOT.glob("benchmarks/*.py")}
    assert names == {*SMALLEST, *HELPERS, *ON_RAY, "connect4", "curve"}


def train_here(folder, flags, checkout=None):
    """Spares each run its own start of Python, and its rating."""
    keys = {"iterations": 1, "workers": 1, "monitor.games": 0}
    keys |= dict(re.findall(r"--set (\S+?)=(\S+)", flags))
    return train("smoke", folder, overrides=keys).path


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in SMALLEST]
)
def test_it_runs_and_reports(name, capsys, monkeypatch):
    arguments, expected = SMALLEST[name]
    if "commit" in arguments and not (checkouts.ROOT / ".git").exists():
        pytest.skip("needs a clone")
    module = import_module(f"benchmarks.{name}")
    if name in ("learning", "own_games"):
        monkeypatch.setattr(module, "train", train_here)
    try:
        module.main(**arguments)
    except subprocess.CalledProcessError as error:
        if "py-spy" in str(error.cmd[0]):
            pytest.skip("py-spy may not sample another process here")
        raise
    assert re.search(expected, capsys.readouterr().out)


def test_the_curve_is_drawn(smoke_run):
    import_module("benchmarks.curve").main([smoke_run], "random", sims=1, games=2, points=2)
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_connect_four_against_the_solver(tmp_path, capsys, monkeypatch):
    connect4 = import_module("benchmarks.connect4")
    monkeypatch.setattr(connect4, "user_cache_path", lambda _: tmp_path)
    for name in connect4.PONS_SETS:
        (tmp_path / f"Test_{name}").write_text("121212 18\n")  # a win in one move
    connect4.pons(["tactical"], tmp_path)
    connect4.perfect("random", games=1)
    connect4.positions(tmp_path, count=1)
    assert re.search(r"(?s)tactical( +0\.0%){6}.*loses 1.*Wrote 1", capsys.readouterr().out)
