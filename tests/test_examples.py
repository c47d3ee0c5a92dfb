import json
import re
import runpy
import subprocess
import sys
from functools import partial

import pytest
from commandline import ROOT, environment, succeed

import training
from examples import adversary, from_records, hex, othello, own_loop, reanalyse, scaling_study
from stackers_env.games.lookup import find_game


@pytest.mark.parametrize(
    ("example", "library", "steps", "least_wins"),
    [
        ("masked_ppo", "torch", 200_000, 80),
        ("sb3_maskable_ppo", "sb3_contrib", 4_000, 55),
        ("tianshou_dqn", "tianshou", 6_000, 55),
        ("torchrl_ppo", "torchrl", 6_000, 55),
    ],
)
@pytest.mark.slow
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
@pytest.mark.slow
def test_the_short_examples_run_and_learn(example, least_score, tmp_path, monkeypatch, capsys):
    script = ROOT / f"examples/{example}.py"
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    output = capsys.readouterr().out
    assert float(re.findall(r"score ([\d.]+)%", output)[-1]) > least_score


def test_a_game_of_ones_own_is_learned(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/tictactoe.py"), run_name="__main__")
    wins, losses = re.findall(r"(\d+) wins, \d+ ties, (\d+) losses", capsys.readouterr().out)[0]
    assert int(wins) > 40
    assert int(losses) == 0


def test_othello_has_the_known_numbers_of_games():
    rules = othello.Othello(8)
    states, counts = [rules.start()], []
    for _ in range(5):
        states = [rules.play(state, action) for state in states for action in rules.legal(state)]
        counts.append(len(states))
    assert counts == [4, 12, 56, 244, 1396]


def test_othello_goes_from_its_rules_to_a_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    othello.main(size=4, games=2, settings={"iterations": 1, "workers": 1, "monitor.games": 4})
    assert "against mcts" in capsys.readouterr().out
    assert (tmp_path / "runs/examples/othello/report/elo.png").exists()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("othello:Othello", "othello"), ("hex:Hex(size=5)", "hex(board_size=5)")],
    ids=["othello", "hex"],
)
def test_an_example_plays_as_openspiel_does(ours, theirs):
    rules = pytest.importorskip("pyspiel").load_game(theirs)
    for states in find_game(f"python:examples.{ours}").random_games(1500):
        truth = rules.new_initial_state()
        for state, action in zip(states, states[-1].moves, strict=False):
            assert state.legal_moves == truth.legal_actions()
            truth.apply_action(action)
        assert truth.is_terminal()
        assert states[-1].value_for(0) == truth.returns()[0]


def test_hex_goes_from_its_rules_to_a_match(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hex.main(size=5, games=2, settings={"iterations": 1, "workers": 1, "monitor.games": 0})
    assert "against mcts" in capsys.readouterr().out


def test_an_adversary_beats_a_small_victim(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    adversary.main("alphabeta,depth=1")
    assert "2 of 2 seats" in capsys.readouterr().out


def test_a_loop_of_ones_own_learns(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    own_loop.main(iterations=8)
    assert float(re.findall(r"score ([\d.]+)%", capsys.readouterr().out)[-1]) > 95


def test_reanalyse_learns():
    assert training.match(reanalyse.train(iterations=3), "tactical", games=100).score > 0.95


def test_a_network_learns_from_records(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    from_records.main(games=400, rated_games=60)
    [rating] = re.findall(r": (\d+) \(", capsys.readouterr().out)
    assert int(rating) > 1400  # an untrained network has 1280


def test_the_scaling_study_plots_every_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = {"total_games": 1, "monitor.games": 2, "monitor.points": 1, "monitor.simulations": 2}
    scaling_study.main((8,), small | {"selfplay.moves_per_iteration": 4096})
    assert capsys.readouterr().out.count("FLOPs, rating") == 2
    assert (tmp_path / "runs/examples/scaling/report/rating.png").exists()


def test_alphazero_in_one_file_learns(tmp_path, monkeypatch):
    from examples import alphazero

    monkeypatch.chdir(tmp_path)
    for name, value in {"GAMES": 64, "SIMULATIONS": 16}.items():
        monkeypatch.setattr(alphazero, name, value)
    alphazero.train(minutes=60, moves=6000, seed=0)
    assert training.match(partial(alphazero.agent, simulations=1), "random", 100).score > 0.85
