import numpy as np
import pytest

from training.evaluation.bradley_terry import joint_ratings
from training.evaluation.statistics import (
    Interval,
    elo_interval,
    expected_score,
    log_likelihood_ratio,
    mean_interval,
    performance,
    rate_interval,
)


# The expected figures are from the tests of fastchess.
@pytest.mark.parametrize(
    ("pairs", "elo", "margin"),
    [((34, 54, 63, 64, 75), 55.58, 27.65), ((332, 433, 498, 333, 334), -8.64, 10.33)],
)
def test_elo_matches_fastchess(pairs, elo, margin):
    value, low, high = elo_interval(pairs)
    assert value == pytest.approx(elo, abs=0.02)
    assert (high - low) / 2 == pytest.approx(
        margin, rel=0.002
    )  # theirs is the normal approximation


@pytest.mark.parametrize(
    ("pairs", "bounds", "expected"),
    [
        ((223, 9863, 21279, 10037, 246), (0.5, 2.5), -3.07),
        ((871, 26175, 55983, 26678, 821), (0, 2), -4.98),
    ],
)
def test_the_sequential_test_matches_fastchess(pairs, bounds, expected):
    assert log_likelihood_ratio(pairs, *bounds) == pytest.approx(expected, abs=0.02)


def test_a_clean_sweep_has_a_finite_rating_and_room_for_doubt():
    value, low, high = elo_interval((0, 0, 0, 0, 10))
    assert 0 < low < value < high == np.inf


def test_joint_ratings_recover_known_strengths():
    rng, strengths, results = np.random.default_rng(0), [-200, 0, 50, 150], {}
    for a in range(4):
        for b in range(a):
            wins = rng.binomial(2, expected_score(strengths[a] - strengths[b]), 2000)
            results[a, b] = np.bincount(2 * wins, minlength=5).tolist()
    for strength, (value, low, high) in zip(strengths, joint_ratings(4, results), strict=True):
        assert abs(value - strength) < high - low < 20


def test_wilsons_corrected_interval_matches_newcombes_example():
    assert rate_interval(81, 263)[1:] == pytest.approx((0.2535, 0.3682), abs=1e-4)


def test_a_performance_against_one_opponent_is_its_rating_plus_the_elo():
    pairs = [34, 54, 63, 64, 75]
    assert performance({1000: pairs}) == pytest.approx(
        1000 + np.array(elo_interval(pairs)), abs=0.1
    )


def test_the_interval_of_a_mean_is_students():
    samples = [Interval(value, value - 1, value + 1) for value in (1, 2, 6)]
    assert mean_interval(samples) == pytest.approx((3, 3 - 6.5724, 3 + 6.5724), abs=1e-3)
