"""Elo, intervals and the SPRT.

The sample is the pair of games from one opening. `pairs` counts those in which the first agent
scored 0, 1/2, 1, 3/2 and 2 points. SciPy is slow to load, so each function imports its own part.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SPRT_BOUND = math.log(0.95 / 0.05)
ELO_A_LOGIT = 400 / math.log(10)
PAIR_SCORES = np.linspace(0, 1, 5)

Z_FIXED = 1.959964
"""The standard errors that cover 95%, where the number of games was fixed beforehand."""
Z_SEQUENTIAL = 2.5
"""The same after a stopping rule, which tends to stop on a run of luck.

An SPRT's coverage depends only on where the truth lies between and beyond its two hypotheses, so
one figure serves them all. This one was found by simulation, for the worst place.
"""

_NEARLY_NONE = 1e-9

Pairs = Sequence[float]


class Interval(NamedTuple):
    """An estimate, and its 95% interval. An end that the data do not bound is infinite."""

    value: float
    low: float
    high: float


def interval_text(low: float | None, high: float | None, form: str = "{:.0f}") -> str:
    """An end that is not bounded may be infinite or, as in a file, `None`."""
    ends = ("unbounded" if x is None or math.isinf(x) else form.format(x) for x in (low, high))
    return " to ".join(ends)


def expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_A_LOGIT))


def find_root(function: Callable[[float], float], a: float, b: float, within: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, a, b, xtol=within))


def _likeliest_counts(counts: NDArray[np.float64], mean: float) -> NDArray[np.float64]:
    """What the likeliest distribution with this mean expects. No count may be 0."""
    offsets = PAIR_SCORES - mean
    cells = list(zip(counts.tolist(), offsets.tolist(), strict=True))

    def slope(multiplier: float) -> float:
        return sum(count * offset / (1 + multiplier * offset) for count, offset in cells)

    # No cell can expect more than all the pairs, which keeps Lagrange's multiplier off its poles.
    low, high = (counts[[-1, 0]] / (2 * counts.sum()) - 1) / offsets[[-1, 0]]
    expected = counts / (1 + find_root(slope, low, high, 1e-14) * offsets)
    # Beside a pole a cell is inexact, so the one that has grown most takes up the error.
    expected[np.argmax(expected / counts)] += counts.sum() - expected.sum()
    return expected


def _deviance(counts: NDArray[np.float64], expected: NDArray[np.float64]) -> float:
    return 2 * float(counts @ np.log(counts / expected))


def score_interval(pairs: Pairs, z: float = Z_FIXED) -> Interval:
    """The scores that Pearson's test or the likelihood ratio test accepts.

    In a lopsided match, each test alone is too sure on one side. Neither takes the spread that
    was seen for the true one, as it may be 0 by luck.
    """
    mean = float(np.dot(pairs, PAIR_SCORES)) / sum(pairs)
    counts = np.maximum(pairs, _NEARLY_NONE * sum(pairs))

    def excess(score: float) -> float:
        expected = _likeliest_counts(counts, score)
        pearson = float(((counts - expected) ** 2 / expected).sum())
        return min(pearson, _deviance(counts, expected)) - z**2

    def end(limit: float) -> float:
        inside, outside = np.clip([mean, limit], _NEARLY_NONE, 1 - _NEARLY_NONE)
        return limit if excess(outside) <= 0 else find_root(excess, inside, outside, 1e-10)

    return Interval(mean, end(0.0), end(1.0))


def performance(results: Mapping[int, Pairs], z: float = Z_FIXED) -> Interval:
    """The rating that would be expected to score as much against opponents of these ratings."""
    counts = np.array(list(results.values()))
    shares = counts.sum(axis=1) / counts.sum()

    def rating(score: float) -> float:
        if not 0 < score < 1:
            return math.copysign(math.inf, score - 0.5)

        def excess(elo: float) -> float:
            return float(shares @ [expected_score(elo - other) for other in results]) - score

        lead = ELO_A_LOGIT * math.log(score / (1 - score))
        return find_root(excess, min(results) + lead - 1, max(results) + lead + 1, 1e-9)

    score, low, high = score_interval(counts.sum(axis=0).tolist(), z)
    # A perfect score has no finite Elo, so the estimate stops a quarter of a point short of it.
    edge = 1 / (8 * max(counts.sum(), 1))
    return Interval(rating(min(max(score, edge), 1 - edge)), rating(low), rating(high))


def elo_interval(pairs: Pairs, z: float = Z_FIXED) -> Interval:
    return performance({0: pairs}, z)


def mean_interval(samples: Sequence[Interval]) -> Interval:
    """Student's interval for the mean of at least two independent measurements.

    They may agree by luck or by all being off the scale, so the interval is never narrower than
    their own intervals allow.
    """
    from scipy.special import stdtrit

    values, size = [sample.value for sample in samples], len(samples)
    margin = float(stdtrit(size - 1, 0.975)) * stdev(values) / math.sqrt(size)
    below = math.hypot(*(value - low for value, low, _ in samples)) / size
    above = math.hypot(*(high - value for value, _, high in samples)) / size
    mean = fmean(values)
    return Interval(mean, mean - max(margin, below), mean + max(margin, above))


def log_likelihood_ratio(pairs: Pairs, elo0: float, elo1: float) -> float:
    """Above `SPRT_BOUND` the difference is taken to be `elo1`; below its negative, `elo0`."""
    counts = np.maximum(pairs, 1e-3)
    under0, under1 = (_likeliest_counts(counts, expected_score(elo)) for elo in (elo0, elo1))
    return float(counts @ np.log(under1 / under0))


def rate_interval(hits: int, size: int) -> Interval:
    """Wilson's interval for a proportion. Without the continuity correction it can cover 84%."""
    from scipy.stats import binomtest

    if not size:
        return Interval(0.0, 0.0, 1.0)
    low, high = binomtest(hits, size).proportion_ci(method="wilsoncc")
    return Interval(hits / size, float(low), float(high))
