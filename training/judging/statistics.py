"""Elo, intervals and the SPRT.

The sample is the pair of games from one opening. `pairs` counts those in which the first agent
scored 0, 1/2, 1, 3/2 and 2 points.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SPRT_BOUND = math.log(0.95 / 0.05)

_Z = 1.959964
_PAIR_SCORES = np.linspace(0, 1, 5)
_ELO_A_LOGIT = 400 / math.log(10)

Pairs = Sequence[float]


class Interval(NamedTuple):
    """An estimate, and its 95% interval."""

    value: float
    low: float
    high: float


def expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / _ELO_A_LOGIT))


def score_interval(pairs: Pairs) -> Interval:
    size = sum(pairs)
    mean = float(np.dot(pairs, _PAIR_SCORES)) / size
    margin = _Z * math.sqrt(np.dot(pairs, (_PAIR_SCORES - mean) ** 2)) / size
    # The spread may be 0 by luck: an outcome this likely goes unseen in 2.5% of matches.
    unseen = 1 - 0.025 ** (1 / size)
    low, high = mean - max(margin, unseen * mean), mean + max(margin, unseen * (1 - mean))
    return Interval(mean, max(low, 0), min(high, 1))


def _finite_scores(pairs: Pairs) -> NDArray[np.float64]:
    """A perfect score has no finite Elo, so scores stop a quarter of a point short of it."""
    edge = 1 / (8 * sum(pairs))
    return np.clip(score_interval(pairs), edge, 1 - edge)


def elo_interval(pairs: Pairs) -> Interval:
    scores = _finite_scores(pairs)
    return Interval(*(_ELO_A_LOGIT * np.log(scores / (1 - scores))).tolist())


def performance(results: Mapping[int, Pairs]) -> Interval:
    """The rating that would be expected to score as much against opponents of these ratings."""
    counts = np.array(list(results.values()))
    ratings = np.arange(min(results) - 3000, max(results) + 3000)
    chances = 1 / (1 + np.exp((list(results) - ratings[:, None]) / _ELO_A_LOGIT))
    expected = np.average(chances, axis=1, weights=counts.sum(axis=1))
    scores = _finite_scores(counts.sum(axis=0).tolist())
    return Interval(*np.interp(scores, expected, ratings).tolist())


def mean_interval(samples: Sequence[float]) -> Interval:
    """Student's interval for the mean of at least two independent samples."""
    from scipy.special import stdtrit  # which is slow to load

    mean, error = fmean(samples), stdev(samples) / math.sqrt(len(samples))
    margin = float(stdtrit(len(samples) - 1, 0.975)) * error
    return Interval(mean, mean - margin, mean + margin)


def _best_log_likelihood(counts: Pairs, mean: float) -> float:
    """Of the likeliest distribution with this mean, up to a term that no mean affects."""
    offsets = _PAIR_SCORES - mean
    low, high = -1 / offsets[-1], -1 / offsets[0]
    for _ in range(50):  # bisect for the Lagrange multiplier
        middle = (low + high) / 2
        is_too_small = np.dot(counts, offsets / (1 + middle * offsets)) > 0
        low, high = (middle, high) if is_too_small else (low, middle)
    return -float(np.dot(counts, np.log1p(middle * offsets)))


def log_likelihood_ratio(pairs: Pairs, elo0: float, elo1: float) -> float:
    """Above `SPRT_BOUND` the difference is taken to be `elo1`; below its negative, `elo0`."""
    counts = [max(count, 1e-3) for count in pairs]
    under0, under1 = (_best_log_likelihood(counts, expected_score(elo)) for elo in (elo0, elo1))
    return under1 - under0


def joint_ratings(players: int, results: Mapping[tuple[int, int], Pairs]) -> list[Interval]:
    """Bradley-Terry ratings that average 0, with intervals from the spread of the pairs."""
    sides = np.zeros((len(results), players))
    for row, (first, second) in enumerate(results):
        sides[row, first], sides[row, second] = 1, -1
    # A sliver of an imagined pair at each extreme keeps ratings finite and spreads above 0.
    counts = np.array(list(results.values())) + np.array([0.25, 0, 0, 0, 0.25])
    sizes, points = counts.sum(axis=1), counts @ _PAIR_SCORES

    logits = np.zeros(players)
    for _ in range(100):  # Newton's method
        expected = 1 / (1 + np.exp(-sides @ logits))
        curvature = (sides.T * sizes * expected * (1 - expected)) @ sides
        inverse = np.linalg.pinv(curvature, 1e-10, hermitian=True)
        step = inverse @ sides.T @ (points - sizes * expected)
        logits += step / max(1, np.abs(step).max())
    spreads = (counts * (_PAIR_SCORES - expected[:, None]) ** 2).sum(axis=1)
    margins = _Z * np.sqrt(np.diag(inverse @ (sides.T * spreads) @ sides @ inverse))
    table = _ELO_A_LOGIT * np.stack([logits, logits - margins, logits + margins], axis=1)
    return [Interval(*row) for row in table.tolist()]


def rate_interval(hits: int, size: int) -> Interval:
    """Wilson's interval for a proportion."""
    if not size:
        return Interval(0.0, 0.0, 1.0)
    centre = (hits + _Z**2 / 2) / (size + _Z**2)
    margin = _Z * math.sqrt(hits * (size - hits) / size + _Z**2 / 4) / (size + _Z**2)
    rate = hits / size
    return Interval(rate, max(0, min(rate, centre - margin)), min(1, max(rate, centre + margin)))
