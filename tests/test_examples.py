import json
import re
import runpy
import subprocess
import sys
from functools import partial

import pytest
from commandline import ROOT, environment, succeed

import training


@pytest.mark.parametrize(
    ("example", "library", "steps", "least_wins"),
    [
        ("masked_ppo", "torch", 200_000, 80),
        ("sb3_maskable_ppo", "sb3_contrib", 4_000, 55),
        ("tianshou_dqn", "tianshou", 6_000, 55),
        ("torchrl_ppo", "torchrl", 6_000, 55),
    ],
)
def test_a_short_run_learns_both_seats_and_moves_legally(
    example, library, steps, least_wins, tmp_path
):
    pytest.importorskip(library)
    command = [sys.executable, "-m", f"examples.{example}", "--steps", str(steps)]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True)
    succeed("evaluate", f"python:examples.{example}:agent", "random", "--json", "a", cwd=tmp_path)
    (match,) = json.loads((tmp_path / "a").read_text())["matches"]
    assert not match["forfeits"]
    assert min(match[seat]["wins"] for seat in ("as_first", "as_second")) >= least_wins


def test_torchrl_takes_the_pettingzoo_environment():
    envs = pytest.importorskip("torchrl.envs")
    from stackers_env import stackers_v0

    env = envs.PettingZooWrapper(
        stackers_v0.env(illegal="raise"), use_mask=True, categorical_actions=True
    )
    last = env.rollout(64)[-1]["next"]
    assert last["done"].all()
    assert sorted(last[player, "reward"].item() for player in ("player_0", "player_1")) == [-1, 1]


@pytest.mark.parametrize(
    ("example", "least_score"),
    [("train_with_callback", 60), ("auxiliary_head", 60), ("distil", 85), ("selfplay_ppo", 75)],
)
def test_the_short_examples_run_and_learn(example, least_score, tmp_path, monkeypatch, capsys):
    script = ROOT / f"examples/{example}.py"
    assert len(script.read_text().splitlines()) < 40
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    output = capsys.readouterr().out
    assert float(re.findall(r"score ([\d.]+)%", output)[-1]) > least_score


def test_a_game_of_ones_own_is_learned(tmp_path, monkeypatch, capsys):
    script = ROOT / "examples/tictactoe.py"
    assert len(script.read_text().splitlines()) < 60
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    wins, losses = re.findall(r"(\d+) wins, \d+ ties, (\d+) losses", capsys.readouterr().out)[0]
    assert int(wins) > 40
    assert int(losses) == 0


def test_alphazero_in_one_file_learns(tmp_path, monkeypatch):
    from examples import alphazero

    assert len((ROOT / "examples/alphazero.py").read_text().splitlines()) < 300
    monkeypatch.chdir(tmp_path)
    for name, value in {"GAMES": 64, "SIMULATIONS": 16}.items():
        monkeypatch.setattr(alphazero, name, value)
    alphazero.train(minutes=60, moves=6000, seed=0)
    assert training.match(partial(alphazero.agent, simulations=1), "random", 100).score > 0.85
