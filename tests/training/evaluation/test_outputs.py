"""A stopped match goes on only with the same agents, and no result destroys another file."""

import shutil
import signal
import sys

import pytest
from commandline import ROOT, fail, start, succeed, wait_for

import training
from stackers_env import read_records
from training.evaluation import tournament

CHECKPOINTS = ROOT / "tests/samples/v2/run/checkpoints"
EMPTIEST = "for line in open(0): print(min(range(16), key=lambda p: line.split().count(str(p))))"

pytestmark = pytest.mark.filterwarnings("ignore:the games", "ignore:the earlier")


def play(player, records, seed=0):
    return training.match(player, "random", 40, seed, records=records, workers=1)


def stop_early(player, records, seed=0):
    add = tournament.Journal.add

    def add_or_stop(journal, match, game, record):
        if len(journal.games[match]) == 15:
            raise KeyboardInterrupt
        add(journal, match, game, record)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt) as stop:
        patch.setattr(tournament.Journal, "add", add_or_stop)
        play(player, records, seed)
    return stop.value.result


def test_a_stopped_match_goes_on_and_says_so(tmp_path):
    records, unfinished = tmp_path / "games[1].jsonl", tmp_path / "games[1].unfinished.jsonl"
    expected = play("mcts,sims=20", records)
    finished = records.read_bytes()
    with pytest.warns(UserWarning, match="so far are in .*unfinished.jsonl"):
        cut = stop_early("mcts,sims=20", records)
    assert records.read_bytes() == finished
    assert read_records(unfinished) == cut.records
    with unfinished.open("ab") as file:
        file.write(b'{"format_version": 1, "play\0\0')
    result = play("mcts,sims=20", records)
    assert (result.records, result.resumed_games) == (expected.records, 15)
    assert "resumed" in repr(result)
    assert records.read_bytes() == finished
    assert set(tmp_path.iterdir()) == {records, tmp_path / "games[1].1.jsonl"}


def test_each_stopped_match_keeps_its_own_games(tmp_path):
    for seed in (0, 1):
        stop_early("tactical", tmp_path / "games", seed)
    counts = [play("tactical", tmp_path / "games", seed).resumed_games for seed in (2, 0, 1, 1)]
    assert counts == [0, 15, 15, 0]


def test_a_function_that_was_mended_gets_none_of_its_old_games(tmp_path):
    setting = {"peg": lambda board: 99}

    def bot(board):
        return setting["peg"](board)

    old = stop_early(bot, tmp_path / "games.jsonl")
    setting["peg"] = lambda board: board.legal_moves[0]
    with pytest.warns(UserWarning, match="known to be the same"):
        result = play(bot, tmp_path / "games.jsonl")
    assert (result.records, result.resumed_games) == (play(bot, None).records, 0)
    assert read_records(tmp_path / "games.unfinished.jsonl") == old.records


@pytest.mark.parametrize(
    "spec",
    ["python:builtins:str", f"engine:{sys.executable} -u -c '{EMPTIEST}'"],
    ids=["python", "engine"],
)
def test_users_programs_are_never_taken_to_be_unchanged(spec, tmp_path):
    stop_early(spec, tmp_path / "games.jsonl")
    assert play(spec, tmp_path / "games.jsonl").resumed_games == 0


def test_a_network_goes_on_only_with_the_same_weights(tmp_path):
    path = shutil.copy(CHECKPOINTS / "00000001.safetensors", tmp_path / "net.safetensors")
    stop_early(f"{path},sims=0", tmp_path / "games.jsonl")
    shutil.copy(CHECKPOINTS / "00000002.safetensors", path)
    assert play(f"{path},sims=0", tmp_path / "games.jsonl").resumed_games == 0
    shutil.copy(CHECKPOINTS / "00000001.safetensors", path)
    assert play(f"{path},sims=0", tmp_path / "games.jsonl").resumed_games == 15


def test_the_command_has_one_writer_and_says_that_it_resumed(tmp_path):
    unfinished = tmp_path / "games.unfinished"
    command = "evaluate", "tactical", "random", "--games", 4000, "--records", tmp_path / "games"
    with start(*command) as process:
        wait_for(lambda: unfinished.exists() and unfinished.stat().st_size > 1000)
        process.send_signal(signal.SIGSTOP)
        assert "another job" in fail(*command)
    assert "Resumed" in succeed(*command)
    assert len(read_records(tmp_path / "games")) == 4000


@pytest.mark.parametrize(
    "command",
    [
        "evaluate --json x.safetensors random tactical",
        "evaluate --records x.safetensors random tactical",
        "rate --json x.safetensors random",
        "grade --json x.safetensors random",
    ],
)
def test_a_result_never_replaces_a_checkpoint(command, tmp_path):
    path = shutil.copy(CHECKPOINTS / "00000001.safetensors", tmp_path / "x.safetensors")
    assert "a name for a checkpoint" in fail(*command.split(), cwd=tmp_path)
    assert path.read_bytes() == (CHECKPOINTS / "00000001.safetensors").read_bytes()


def test_a_report_is_simply_replaced(tmp_path):
    for _ in range(2):
        training.write_report(CHECKPOINTS.parent, tmp_path)
    assert not list(tmp_path.glob("*.1.*"))


def test_a_report_draws_only_what_was_measured(tmp_path):
    row = '{"iteration": 1, "seconds": 1, "tie_share": 0.5, "cut_off_share": 0, "memory_mb": null}'
    (tmp_path / "metrics.jsonl").write_text(row)
    page = training.write_report(tmp_path, trust=True)
    assert {path.stem for path in page.parent.glob("*.png")} == {"tie_share", "cut_off_share"}
    assert page.read_text().count("<img") == 2


def test_a_short_match_keeps_the_games_of_a_long_one(tmp_path):
    long = play("tactical", tmp_path / "g.jsonl")
    with pytest.warns(UserWarning, match=r"is now .*g\.1\.jsonl"):
        short = training.match("random", "random", 2, records=tmp_path / "g.jsonl")
    assert read_records(tmp_path / "g.1.jsonl") == long.records
    assert read_records(tmp_path / "g.jsonl") == short.records
