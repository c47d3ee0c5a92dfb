import numpy as np
import pytest

from training.judging.statistics import (
    elo_interval,
    expected_score,
    joint_ratings,
    log_likelihood_ratio,
    mean_interval,
    performance,
    rate_interval,
    score_interval,
)


# The expected figures are from the tests of fastchess.
@pytest.mark.parametrize(
    ("pairs", "elo", "margin"),
    [((34, 54, 63, 64, 75), 55.58, 27.65), ((332, 433, 498, 333, 334), -8.64, 10.33)],
)
def test_elo_matches_fastchess(pairs, elo, margin):
    value, low, high = elo_interval(pairs)
    assert (value, (high - low) / 2) == pytest.approx((elo, margin), abs=0.02)


@pytest.mark.parametrize(
    ("pairs", "bounds", "expected"),
    [
        ((223, 9863, 21279, 10037, 246), (0.5, 2.5), -3.07),
        ((871, 26175, 55983, 26678, 821), (0, 2), -4.98),
    ],
)
def test_the_sequential_test_matches_fastchess(pairs, bounds, expected):
    assert log_likelihood_ratio(pairs, *bounds) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("size", [20, 100])
@pytest.mark.parametrize(
    "chances", [(0.2, 0.05, 0.5, 0.05, 0.2), (0.02, 0.01, 0.25, 0.02, 0.7), (0, 0, 0.04, 0, 0.96)]
)
def test_intervals_cover_the_truth(chances, size):
    truth = np.dot(chances, np.linspace(0, 1, 5))
    samples = np.random.default_rng(0).multinomial(size, chances, 2000).tolist()
    covered = [low <= truth <= high for _, low, high in map(score_interval, samples)]
    assert np.mean(covered) > 0.92


def test_a_clean_sweep_has_a_finite_rating_and_room_for_doubt():
    value, low, high = elo_interval((0, 0, 0, 0, 10))
    assert 0 < low < value <= high < np.inf


def test_joint_ratings_recover_known_strengths():
    rng, strengths, results = np.random.default_rng(0), [-200, 0, 50, 150], {}
    for a in range(4):
        for b in range(a):
            wins = rng.binomial(2, expected_score(strengths[a] - strengths[b]), 2000)
            results[a, b] = np.bincount(2 * wins, minlength=5).tolist()
    for strength, (value, low, high) in zip(strengths, joint_ratings(4, results), strict=True):
        assert abs(value - strength) < high - low < 20


def test_wilsons_interval_matches_newcombes_example():
    assert rate_interval(81, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_performance_against_one_opponent_is_its_rating_plus_the_elo():
    pairs = [34, 54, 63, 64, 75]
    assert performance({1000: pairs}) == pytest.approx(
        1000 + np.array(elo_interval(pairs)), abs=0.1
    )


def test_a_performances_interval_holds_the_true_rating():
    rng, hits = np.random.default_rng(0), 0
    for _ in range(200):
        wins = {elo: rng.binomial(2, expected_score(1080 - elo), 60) for elo in (1000, 1200)}
        _, low, high = performance({e: np.bincount(2 * w, minlength=5) for e, w in wins.items()})
        hits += low < 1080 < high
    assert 184 <= hits < 200


def test_the_interval_of_a_mean_is_students():
    assert mean_interval([1, 2, 6]) == pytest.approx((3, 3 - 6.5724, 3 + 6.5724), abs=1e-3)
