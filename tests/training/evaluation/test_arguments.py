import shutil
from pathlib import Path

import pytest
import users_code
from commandline import ROOT, fail, succeed

import agents
import training
from stackers_env import Board, Game, InputError, read_records
from training.evaluation import openings

RUN = ROOT / "tests/samples/v2/run"


def starts(records):
    return [record.board.moves[: record.opening] for record in records]


def test_no_openings_is_the_empty_board(tmp_path):
    assert starts(training.match("random", "random", 4, openings=0).records) == [()] * 4
    succeed("evaluate", "random", "random", "--openings", 0, "--records", tmp_path / "games")
    assert set(starts(read_records(tmp_path / "games"))) == {()}


def test_a_number_is_so_many_random_moves():
    found = starts(training.match("random", "random", 20, openings=7).records)
    assert found[::2] == found[1::2]
    assert ({*map(len, found)}, len(set(found))) == ({7}, 10)


def test_openings_can_be_listed():
    given = [[0, 5], "a1 b1", ("c1",), [], Board.from_moves([3])]
    found = starts(training.match("random", "random", 12, openings=given).records)
    assert found[::2] == [(0, 5), (0, 1), (2,), (), (3,), (0, 5)]


@pytest.mark.parametrize(
    "given", [[], "", [0, 5], [[16]], [[0, 1] * 3 + [0]], -1, 64, 2.5], ids=repr
)
def test_bad_openings_are_refused(given):
    with pytest.raises(InputError, match="openings"):
        training.match("random", "random", 2, openings=given)


def test_only_the_openings_that_are_played_are_drawn(monkeypatch):
    draws, extended = [], openings._extended
    monkeypatch.setattr(openings, "_extended", lambda *given: draws.append(1) or extended(*given))
    training.match("tactical", "random", until=training.Sprt(), game=Game.parse("5x5x5"), workers=1)
    assert 0 < len(draws) < 500


@pytest.mark.parametrize("name", ["mcts", "random", "pretrained"])
def test_a_folder_named_like_a_built_in_agent_is_the_folder(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests/samples/v2-other-game/run", tmp_path / name)
    monkeypatch.chdir(tmp_path)
    for player in (Path(name), training.Run(name), f"./{name}"):
        with pytest.raises(InputError, match="4x4x4"):  # which the built-in agent would play
            training.rate_agent(player, 2, game="4x4x4")


def test_a_checkpoints_code_runs_only_with_trust(tmp_path):
    module = agents.new_module(features=users_code.disc_differences)
    spec = f"{agents.save(module, tmp_path / 'a.safetensors')},sims=0"
    for command in (["evaluate", "random", "--games=2"], ["rate", "--games=2"], ["grade"]):
        succeed(*command, spec, "--trust")
    assert "--trust" in fail("rate", spec)
    assert training.match(spec, "random", 2, trust=True).score is not None


def test_a_report_runs_no_code_that_a_run_names(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    (tmp_path / "theirs.py").write_text("open('ran', 'w')")
    names = '[monitor]\nbaseline = "engine:touch ran"\n[learning]\nloss = "python:theirs:loss"'
    (run / "config.toml").write_text(names)
    succeed("report", run, "--trust", cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
