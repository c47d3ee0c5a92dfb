"""Every interval that is printed holds the truth 95% of the time, where coins decide the games."""

import functools
import json
import math
from itertools import combinations

import numpy as np
import pytest
from commandline import succeed
from scipy import stats

import training
from agents.ladder.rungs import RUNGS
from stackers_env import Game
from training.evaluation import rating, tournament
from training.evaluation.bradley_terry import joint_ratings
from training.evaluation.matches import Playthrough
from training.evaluation.openings import choose_openings
from training.evaluation.statistics import (
    elo_interval,
    mean_interval,
    rate_interval,
    score_interval,
)
from training.reports.groups import read_groups, summary, summary_cells

OPENINGS = list(choose_openings(400, 0))


def chance(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def pair_chances(lead):
    win = chance(lead)
    return [(1 - win) ** 2, 0, 2 * win * (1 - win), 0, win**2]


def assert_covers(hits, trials=None):
    """Fails if so few hits would be a 1 in 200 chance for an interval that covers 95%."""
    trials = trials or len(hits)
    assert np.mean(hits) >= stats.binom.ppf(0.005, trials, 0.95) / trials


def coin_games(lead_over, rng):
    """Stands in for `play_games`. Whoever is to move on a forfeited board has lost."""

    def play_games(a, b, openings, *_):
        win = chance(lead_over(b.name))
        for number in range(2 * len(openings)):
            board = openings[number // 2]
            if (board.to_move == number % 2) == (rng.random() < win):
                board = board.play(board.legal_moves[0])
            yield Playthrough(number, board, 4, "coin")

    return play_games


@pytest.mark.parametrize("size", [5, 20, 100])
@pytest.mark.parametrize(
    "chances",
    [
        *map(pair_chances, (0, 200, 400, 600, 800, -1200)),
        (0.2, 0.05, 0.5, 0.05, 0.2),
        (0.02, 0.01, 0.25, 0.02, 0.7),
        (0, 0, 0.04, 0, 0.96),
        (0.066, 0, 0, 0, 0.934),
        (0, 0.01, 0.97, 0, 0.02),
    ],
)
def test_a_matchs_interval(chances, size):
    truth, interval = np.dot(chances, np.linspace(0, 1, 5)), functools.cache(score_interval)
    samples = np.random.default_rng(0).multinomial(size, chances, 1000).tolist()
    assert_covers([low <= truth <= high for _, low, high in map(interval, map(tuple, samples))])


@pytest.mark.parametrize(
    ("rule", "lead"),
    [(training.Sprt(0, 120), lead) for lead in (0, 30, 60, 120, 800)]
    + [(training.Championship(10), lead) for lead in (0, 400)],
    ids=str,
)
def test_the_interval_after_a_stopping_rule(rule, lead, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(tournament, "play_games", coin_games(lambda _: lead, rng))
    results = [
        training.match("random", "random", openings=OPENINGS, until=rule) for _ in range(200)
    ]
    assert_covers([result.elo_low <= lead <= result.elo_high for result in results])


@pytest.mark.parametrize("truth", [-900, 700, 1750, 3400])
def test_a_ratings_interval(truth, monkeypatch):
    leads = {f"ladder,rung={number}": truth - rung.elo for number, rung in enumerate(RUNGS)}
    monkeypatch.setattr(rating, "play_games", coin_games(leads.get, np.random.default_rng(0)))
    monkeypatch.setattr(rating, "choose_openings", lambda count, *_, **__: OPENINGS[:count])
    monkeypatch.setattr(rating, "enter", Nobody)
    monkeypatch.setattr(rating, "common_game", lambda *_: Game())
    results = [training.rate_agent("coin", 40) for _ in range(100)]
    assert_covers([result.elo_low <= truth <= result.elo_high for result in results])


class Nobody:
    game = None

    def __init__(self, name, trust=False, game=None):
        self.name, self.agent = name, self

    def close(self):
        pass


@pytest.mark.parametrize(
    ("strengths", "pairs"),
    [
        ([600, 700, 900, 1200, 1450, 1650, 1750, 1814], 20),
        ([0, 800, 1600], 20),
        ([0, 700, 750, 800], 20),
        ([0, 50, 100], 100),
        ([0, 100, 200, 300], 2),
    ],
    ids=str,
)
def test_a_round_robins_intervals(strengths, pairs):
    rng, truth, tables = np.random.default_rng(0), strengths - np.mean(strengths), []
    for _ in range(100):
        results = {
            (a, b): rng.multinomial(pairs, pair_chances(truth[a] - truth[b])).tolist()
            for a, b in combinations(range(len(truth)), 2)
        }
        tables.append(joint_ratings(len(truth), results))
    values, lows, highs = np.moveaxis(tables, 2, 0)
    assert_covers((lows <= truth) & (truth <= highs), trials=100 * (len(truth) - 1))
    assert ((lows < values) & (values < highs)).all()
    if len(truth) == 8:
        assert np.ptp(values.mean(axis=0)) == pytest.approx(np.ptp(truth), rel=0.03)
        assert np.median(highs - lows) < 1.2 * 2 * 1.96 * np.median(values.std(axis=0))


@pytest.mark.parametrize("size", [10, 40, 300])
def test_an_error_rates_interval(size):
    _, lows, highs = np.transpose([rate_interval(hits, size) for hits in range(size + 1)])
    for truth in np.geomspace(1e-4, 0.5, 100):
        holds = (lows <= truth) & (truth <= highs)
        assert stats.binom.pmf(range(size + 1), size, truth) @ holds > 0.945


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize("truth", [0, -500, -700, -1200])
def test_the_interval_across_seeds(truth, seeds):
    rng, interval, hits = np.random.default_rng(0), functools.cache(elo_interval), []
    for _ in range(500):
        runs = [rng.multinomial(20, pair_chances(lead)) for lead in rng.normal(truth, 40, seeds)]
        _, low, high = mean_interval([interval(tuple(pairs)) for pairs in runs])
        hits.append(low <= truth <= high)
    assert_covers(hits)


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def test_an_unbounded_end_is_unbounded_in_print_and_in_files(tmp_path):
    loser = "python:builtins:str"  # whose answers are no pegs
    output = succeed("evaluate", "random", loser, "--games", 40, "--json", tmp_path / "match")
    assert "+287 to unbounded" in output  # Wilson's bound for 20 of 20 is 83.9%
    assert strict_json(tmp_path / "match")["matches"][0]["elo_high"] is None
    assert "unbounded to -" in succeed("rate", loser, "--games", 40, "--json", tmp_path / "rating")
    assert strict_json(tmp_path / "rating")["elo_low"] is None
    output = succeed("evaluate", loser, "random", "random", "--games", 20, "--json", tmp_path / "a")
    ends = [(r["elo_low"], r["elo_high"]) for r in strict_json(tmp_path / "a")["ratings"]]
    assert [(low is None, high is None) for low, high in ends] == [(1, 0), (0, 1), (0, 1)]
    assert output.count("unbounded") == 3
    assert "to unbounded" in repr(training.match("random", loser, 4))


@pytest.mark.parametrize("stored", [None, -881.0], ids=["null", "by the last release"])
def test_seeds_that_lose_every_game_have_no_lower_bound(stored, tmp_path):
    runs = [tmp_path / "a", tmp_path / "b"]
    for seed, run in enumerate(runs):
        run.mkdir()
        (run / "config.toml").write_text(f"seed = {seed}")
        rows = [{"elo": -500.0, "elo_low": -700.0}, {"elo": -881.0, "elo_low": stored}]
        rows = [
            row | {"iteration": n, "seconds": n, "elo_high": -287} for n, row in enumerate(rows)
        ]
        (run / "metrics.jsonl").write_text("\n".join(map(json.dumps, rows)))
    [row] = table = summary(read_groups(runs))
    assert (row["elo_low"], row["elo"]) == (-math.inf, -881)
    assert "-881 (unbounded to -461)" in summary_cells(table)[1]
    assert "unbounded" in training.write_report(runs, tmp_path / "both").read_text()
    assert "-inf" in (tmp_path / "both/summary.csv").read_text()
    training.write_report(runs[0])
