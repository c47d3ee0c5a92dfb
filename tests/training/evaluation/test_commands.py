import json
import shlex
import shutil

import pytest
from commandline import STACKERS, fail, succeed
from PIL import Image

from stackers_env.records import read_records
from training.evaluation.grading import read_positions


@pytest.fixture
def results(tmp_path):
    def run(*arguments):
        succeed(*arguments, "--json", tmp_path / "results.json")
        return json.loads((tmp_path / "results.json").read_text())

    return run


def test_each_opening_is_played_from_both_seats_and_counted_truly(results, tmp_path):
    openings, records = tmp_path / "openings.txt", tmp_path / "games.jsonl"
    openings.write_text("# mine\nA1, B2\n\n3 4 5\nd4\n")
    flags = ["--games", 4, "--openings", openings, "--records", records]
    (match,) = results("evaluate", "tactical", "random", *flags)["matches"]
    games = read_records(records)
    starts = {(game.board.moves[: game.opening], game.players[0]) for game in games}
    assert starts == {(o, p) for o in ((0, 5), (3, 4, 5)) for p in ("tactical", "random")}
    winners = [game.players[game.winner] for game in games]
    assert (match["wins"], match["losses"]) == (winners.count("tactical"), winners.count("random"))


def test_results_follow_the_seed_and_not_the_workers(results):
    def outcome(seed, workers):
        flags = ["--games", 200, "--seed", seed, "--workers", workers]
        (match,) = results("evaluate", "tactical", "mcts,sims=100", *flags)["matches"]
        return match["pairs"]

    assert outcome(1, 1) == outcome(1, 2) != outcome(2, 2)


def test_a_round_robin_ranks_its_agents(results):
    specs = ["random", "tactical", "alphabeta,depth=4"]
    tournament = results("evaluate", *specs, "--games", 40)
    assert len(tournament["matches"]) == 3
    assert [r["agent"] for r in sorted(tournament["ratings"], key=lambda r: r["elo"])] == specs


def test_a_sequential_test_and_a_series_stop_early(results):
    specs = ["alphabeta,depth=2", "random"]
    (match,) = results("evaluate", *specs, "--sprt", "--games", 800)["matches"]
    assert 0 < match["wins"] < 400
    (match,) = results("evaluate", *specs, "--best-of", 5)["matches"]
    assert match["wins"] == 3


def test_our_engine_plays_as_the_agent_it_serves(results):
    engine = "engine:" + shlex.join([*STACKERS, "engine", "pretrained,sims=8"])
    (match,) = results("evaluate", engine, "pretrained,sims=8", "--games", 6, "--workers", 1)[
        "matches"
    ]
    assert match["pairs"] == [0, 0, 3, 0, 0]


def test_the_engine_answers_every_line():
    answers = fail("engine", "tactical", typed="2 5 2 5 2\r\nzz\n\n").splitlines()
    assert answers[0] == "2"
    assert answers[1].startswith("error")
    assert int(answers[2]) in range(16)


def test_grading_separates_perfect_play_from_guessing(results, tmp_path):
    positions = tmp_path / "positions.jsonl"
    values = [-1] * 16
    values[2] = 1
    positions.write_text(json.dumps({"moves": "c1 b2 c1 b2 c1 b2", "values": values}))
    assert results("grade", "tactical", "--positions", positions)["errors"] == 0
    guessing, network = results("grade", "random"), results("grade", "pretrained,sims=64")
    assert network["error_high"] < 0.1 < guessing["error_low"]
    exact = [row["exact"] for row in network["calibration"]["bins"]]
    assert exact == sorted(exact)


def test_the_middle_game_set_is_graded_by_disc_count(results):
    positions = read_positions("middle")
    for board, values in positions:
        assert len({values[peg] for peg in board.sensible_moves()}) > 1
    stages = results("grade", "tactical", "--positions", "Middle")["stages"]
    assert [stage["discs"] for stage in stages] == [[discs, discs] for discs in range(24, 32)]
    assert sum(stage["positions"] for stage in stages) == len(positions) >= 300


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("evaluate random", "two"),
        ("evaluate random random --games 3", "even"),
        ("evaluate random random --openings missing.txt", "missing.txt"),
        ("grade nobody", "unknown agent"),
        ("rate tactical --games 7", "even"),
        ("dataset random --out games.csv", "FILE.npz"),
        ("sweep --grid search.simulation=1,2", "did you mean search.simulations"),
        ("report nowhere", "no metrics"),
        ("export nowhere data.npz", "not a run folder"),
        ("export pretrained data.csv", ".npz"),
        ("trian", "No such command"),
    ],
)
def test_bad_arguments_are_explained(arguments, reason, tmp_path):
    assert reason in fail(*arguments.split(), cwd=tmp_path)


def test_a_report_overlays_runs_and_keeps_names_as_text(smoke_run, tmp_path):
    other = shutil.copytree(smoke_run, tmp_path / "_<b>$x^$")
    succeed("report", smoke_run, other, "--out", tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    pictures = list((tmp_path / "out").glob("*.png"))
    assert page.count('src="data:image/png') == page.count("src=") == len(pictures) >= 9
    assert Image.open(tmp_path / "out/policy_loss.png").width > 600
