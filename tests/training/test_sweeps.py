import csv
import json
import shutil
import signal
from contextlib import ExitStack
from statistics import fmean

import numpy as np
import pytest
from commandline import ROOT, start, succeed, wait_for
from scipy import stats

import training
from stackers_env import InputError
from training.config import sizing
from training.config.files import keys_of
from training.reports.plots import mean_curve
from training.runs.folder import RunFolder
from training.runs.sweep_folder import SweepFolder
from training.sweeps.grid import continued, make_plan, parse_grid

FORMULA = "=1+1 <b>"
KEYS = {"total_games": 60, "monitor.games": 4, "monitor.simulations": 2, "monitor.points": 2}
KEYS |= {"selfplay.precision": "int8", "learning.precision": "float32"}
VARIANTS = {FORMULA: {"search.simulations": 2}, "more": {"search.simulations": 4}}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def weights(run):
    return {name: array.tobytes() for name, array in run.agent().checkpoint.weights.items()}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return training.run_sweep("smoke", folder, variants=VARIANTS, seeds=2, overrides=KEYS)


def test_a_sweeps_run_is_the_run_that_train_would_make(result, tmp_path):
    keys = KEYS | VARIANTS["more"] | {"workers": 1, "seed": 1}
    alone = training.train("smoke", tmp_path, overrides=keys)
    assert weights(alone) == weights(result.runs["more"][1]) != weights(result.runs["more"][0])
    assert alone.metrics[-2]["games"] < 60 <= alone.metrics[-1]["games"]


def test_the_table_has_students_intervals_and_its_csv_keeps_text_as_text(result):
    summary = read_csv(result.report.with_name("summary.csv"))
    assert [row["setting"] for row in summary] == ["'" + FORMULA, "more"]
    for row, saved, runs in zip(result.table, summary, result.runs.values(), strict=True):
        ratings = [run.metrics[-1]["rating"] for run in runs]
        expected = stats.t.interval(0.95, 1, fmean(ratings), stats.sem(ratings))
        assert (row["rating_low"], row["rating_high"]) == pytest.approx(expected)
        assert float(saved["elo"]) == row["elo"] < 0
        assert row["parameters"] == runs[0].metrics[-1]["parameters"]
        assert row["flops"] == fmean(run.metrics[-1]["flops"] for run in runs)
    metrics = read_csv(result.report.with_name("metrics.csv"))
    assert len(metrics) == sum(len(run.metrics) for runs in result.runs.values() for run in runs)
    assert "<th>Parameters</th><th>FLOPs</th>" in result.report.read_text()
    assert "<b>" not in result.report.read_text()


def test_a_report_groups_runs_that_differ_only_in_their_seed(result, tmp_path):
    runs = [*result.runs["more"], result.runs[FORMULA][0]]
    training.write_report(runs, tmp_path, against="simulations")
    assert [row["seeds"] for row in read_csv(tmp_path / "summary.csv")] == ["2", "1"]
    with pytest.raises(InputError, match="minutes"):
        training.write_report(runs, tmp_path, against="hours")


def test_a_mean_curve_ends_at_the_mean_of_the_ends():
    curves = [np.array([[5.0, 0], [10, 2]]), np.array([[5.0, 1], [10, 2], [20, 6]])]
    assert mean_curve(curves).tolist() == [[7.5, 1, 0, 2], [15, 4, 2, 6]]


def test_only_what_is_new_is_trained_and_a_failure_spares_the_rest(result, tmp_path):
    folder = shutil.copytree(result.report.parents[1], tmp_path / "sweep")
    times = {path: path.stat().st_mtime_ns for path in folder.glob("*/seed-*/state/*")}
    assert training.run_sweep(sweep_dir=folder).table == result.table
    variants = VARIANTS | {"broken": {"learning.loss": lambda outputs, batch: 1 / 0}}
    with pytest.raises(InputError, match=r"2 of 6 runs failed(.|\n)*3-broken.*division by zero"):
        training.run_sweep("smoke", folder, variants=variants, seeds=2, overrides=KEYS)
    assert times == {path: path.stat().st_mtime_ns for path in times}
    assert len(read_csv(folder / "report/summary.csv")) == 2


def test_a_stopped_sweep_saves_and_the_command_resumes_it(tmp_path):
    flags = ["--config=smoke", "--grid=search.root=puct", "--seeds=1", "--set=monitor.games=0"]
    run = RunFolder(tmp_path / "1-search.root-puct/seed-0")
    with start("sweep", "--sweep-dir", tmp_path, *flags, "--total-simulations", 10**12) as sweep:
        wait_for(run.read_metrics)
        sweep.send_signal(signal.SIGINT)
        assert "Traceback" not in sweep.communicate(timeout=60)[1]
        assert sweep.returncode == 130
    before = run.read_metrics()
    budget = before[-1]["simulations"] + 1
    assert "search.root=puct" in succeed(
        "sweep", "--sweep-dir", tmp_path, "--total-simulations", budget
    )
    assert run.read_metrics()[:-1] == before


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"grid": {"seed": [1, 2]}}, "seeds"),
        ({"grid": {"search.simulations": 4}}, "list of values"),
        ({"grid": {"search.simulations": [4, 4]}}, "twice"),
        ({"grid": {"search.simulations": [4, -1]}}, "at least 0"),
        ({"grid": {"search.simulations": range(1, 9999)}}, "10,000 runs"),
        ({"seeds": [1, 1]}, "repeats"),
        ({"seeds": 1}, "another sweep: it has seed 1"),
        ({"variants": {"more": VARIANTS["more"]}}, "another sweep"),
        ({"overrides": KEYS | {"monitor.baseline": "mcts"}}, "its monitor.baseline"),
        ({"overrides": KEYS | {"game.misere": True}}, "its game.misere"),
        ({"overrides": KEYS | {"learning.reuse": 1}}, "its learning.reuse is 3.0, not 1"),
    ],
)
def test_a_bad_or_different_sweep_is_refused_before_anything_changes(changes, reason, tmp_path):
    folder, plan = SweepFolder(tmp_path), make_plan("smoke", {}, VARIANTS, 2, KEYS)
    folder.write_plan(plan)
    with pytest.raises(InputError, match=reason):
        training.run_sweep("smoke", tmp_path, **{"variants": VARIANTS, "overrides": KEYS} | changes)
    assert folder.read_plan() == plan


def test_a_rows_name_stays_true_of_its_runs(result, tmp_path):
    folder = shutil.copytree(result.report.parents[1], tmp_path / "sweep")
    with pytest.raises(InputError, match="past this budget"):
        training.run_sweep(sweep_dir=folder, seeds=3, overrides={"total_games": 10})
    SweepFolder(tmp_path).write_plan(make_plan("smoke", {"iterations": [1, 2]}, {}, 1, {}))
    with pytest.raises(InputError, match="told apart by"):
        training.run_sweep(sweep_dir=tmp_path, overrides={"iterations": 3})


def test_later_seeds_take_what_the_first_run_settled(tmp_path, monkeypatch):
    keys = {"iterations": 1, "monitor.games": 0, "search.simulations": 2}
    with monkeypatch.context() as another_release:
        another_release.setitem(sizing._DEEPER.keys, "learning.reuse", 7.0)
        path = tmp_path / "1-default/seed-0"
        first = training.train("smoke", path, overrides=keys | {"workers": 1, "monitor.points": 5})
    SweepFolder(tmp_path).write_plan(make_plan("smoke", {}, {}, 1, keys))
    later = training.run_sweep("smoke", tmp_path, seeds=2, overrides=keys).runs["default"][1]
    assert later.config.learning.reuse == 7.0
    assert keys_of(later.config) == keys_of(first.config) | {"seed": 1}


@pytest.mark.parametrize(
    ("device", "gpus", "expected"),
    [
        ("auto", 2, [0.5] * 4 + [0] * 4),
        ("cuda", 1, [0.25] * 8),
        ("cpu", 2, [0] * 8),
        ("auto", 0, [0] * 8),
    ],
)
def test_a_sweep_on_ray_fills_the_nodes_with_gpus_and_then_the_others(device, gpus, expected):
    cluster = pytest.importorskip("training.sweeps.cluster")
    config = training.load_config({"workers": 2, "device": device})
    nodes = [{"CPU": 8, "GPU": gpus}, {"CPU": 8}]
    for _ in range(2):  # the shares are given back
        with ExitStack() as runs:
            shares = [runs.enter_context(cluster.gpu_share(config, n, nodes)) for n in range(8)]
        assert shares == expected


def test_a_folder_of_other_things_is_refused(smoke_run):
    with pytest.raises(InputError, match="other than a sweep"):
        training.run_sweep("smoke", smoke_run)


def test_a_grid_is_every_combination():
    grid = parse_grid(["Config=smoke, textbook", 'monitor.baseline=random,"alphabeta,depth=2"'])
    plan = make_plan("quick", grid | parse_grid(["minutes=.5"]), {}, 1, {"total_games": 9})
    found = [
        (k["minutes"], k["total_games"], k["monitor.baseline"]) for k in plan.settings.values()
    ]
    assert found == [(0.5, 0, "random"), (0.5, 0, "alphabeta,depth=2")] * 2
    assert [keys.get("knowledge") for keys in plan.settings.values()] == [None, None, False, False]


def test_a_saved_plan_opens_and_goes_on():
    folder = SweepFolder(ROOT / "tests/samples/sweep-v1")
    saved = folder.read_plan()
    stored = json.loads(folder.plan_file.read_text())
    assert (saved.seeds, list(saved.settings)) == (stored["seeds"], list(stored["settings"]))
    grid = {"search.simulations": [8, 4, 16]}
    plan = make_plan("smoke", grid, {}, 3, {"total_games": 900}, saved)
    for name, keys in stored["settings"].items():
        assert saved.settings[name].items() >= keys.items()
        assert plan.settings[name] == saved.settings[name] | {"total_games": 900}
        config = training.load_config(plan.settings[name])  # with the defaults of its day
        assert (config.network.features, config.learning.result_weight) == ("lines", 0.85)
        assert config.learning.optimiser == "adamw"
    paths = folder.run_paths(continued(saved, plan))
    assert paths["search.simulations=16"][1] == folder.path / "2-search.simulations-16/seed-1"
