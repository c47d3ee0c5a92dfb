"""The ratings of a round robin, from all its games together."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from training.evaluation.statistics import (
    ELO_A_LOGIT,
    PAIR_SCORES,
    Z_FIXED,
    Interval,
    Pairs,
    elo_interval,
    find_root,
)

Array = NDArray[np.float64]

_FURTHEST = 64  # logits; an end beyond this is as good as unbounded


class _Model:
    """A rating is a logit, and the ratings sum to 0."""

    def __init__(self, counts: Array) -> None:
        """`counts` is `[player, opponent, 5]`."""
        players = len(counts)
        # A sliver of an imagined pair at each extreme keeps every estimate finite. Between any two
        # parts of the field they add up to at most a quarter of a pair, so they barely shrink it.
        sliver = (1 - np.eye(players)) / players**2
        self._counts = counts + sliver[..., None] * [1, 0, 0, 0, 1]
        self._sizes, self._points = self._counts.sum(axis=2), self._counts @ PAIR_SCORES
        self.best = self._fit(np.zeros(players), np.ones((1, players)))
        self._most_likelihood = self._log_likelihood(self.best)
        self._covariance = self._invert(self._slopes(self.best)[1])

    def _log_likelihood(self, logits: Array) -> float:
        return -float((self._points * np.logaddexp(0, logits - logits[:, None])).sum())

    def _expected(self, logits: Array) -> Array:
        return (1 + np.tanh((logits[:, None] - logits) / 2)) / 2

    def _slopes(self, logits: Array) -> tuple[Array, Array]:
        """The log likelihood's gradient and curvature."""
        expected = self._expected(logits)
        information = self._sizes * expected * expected.T + 1e-12
        gradient = (self._points - self._sizes * expected).sum(axis=1)
        return gradient, np.diag(information.sum(axis=1)) - information

    @staticmethod
    def _invert(curvature: Array) -> Array:
        """For vectors that sum to 0."""
        return np.asarray(np.linalg.inv(curvature + 1) - 1 / len(curvature) ** 2, float)

    def _fit(self, logits: Array, fixed: Array) -> Array:
        """Newton's method, which leaves `fixed @ logits` as it is."""
        players = len(logits)
        system = np.zeros((players + len(fixed),) * 2)
        system[players:, :players], system[:players, players:] = fixed, fixed.T
        target, likelihood = np.zeros(len(system)), self._log_likelihood(logits)
        for _ in range(200):
            target[:players], system[:players, :players] = self._slopes(logits)
            step = np.linalg.solve(system, target)[:players]
            if step @ target[:players] < 1e-8:
                break
            step /= max(1, np.abs(step).max() / 4)
            while (better := self._log_likelihood(logits + step)) < likelihood:
                step /= 2
            logits, likelihood = logits + step, better
        return logits

    def _dispersion(self, player: int) -> float:
        """How much the pairs that decide this rating vary, as a share of the most that they could.

        One imagined upset is added, since a few pairs may agree by luck.
        """
        influence = (self._covariance[player][:, None] - self._covariance[player]) ** 2
        expected = self._expected(self.best)
        seen = (self._counts * (PAIR_SCORES - expected[..., None]) ** 2).sum(axis=2)
        most, upset = self._sizes * expected * expected.T, 2 * influence.max()
        return float(((influence * seen).sum() + upset) / ((influence * most).sum() + upset))

    def end(self, player: int, direction: int, z: float) -> float:
        """The furthest rating that Rao's test or the likelihood ratio test accepts."""
        fixed = np.stack([np.ones(len(self.best)), np.arange(len(self.best)) == player])
        variance, limit = self._covariance[player, player], z * self._dispersion(player) ** 0.5
        along = direction * self._covariance[player] / variance

        def excess(distance: float) -> float:
            logits = self._fit(self.best + distance * along, fixed)
            gradient, curvature = self._slopes(logits)
            rao = float(gradient @ self._invert(curvature) @ gradient)
            deviance = 2 * (self._most_likelihood - self._log_likelihood(logits))
            return math.sqrt(max(min(rao, deviance), 0)) - limit

        near, far = 0.0, 1.25 * limit * math.sqrt(variance)
        while excess(far) < 0:
            if far > _FURTHEST:
                return direction * math.inf
            near, far = far, 2 * far
        return float(self.best[player]) + direction * find_root(excess, near, far, 1e-3)


def joint_ratings(
    players: int, results: Mapping[tuple[int, int], Pairs], z: float = Z_FIXED
) -> list[Interval]:
    """Bradley-Terry ratings that average 0.

    Where some players took no point from the rest, the gap between the two groups has no bound.
    Then neither has the distance from the average, on one side, for any of them.
    """
    from scipy.sparse.csgraph import shortest_path  # which is slow to load

    counts = np.zeros((players, players, 5))
    for (first, second), pairs in results.items():
        counts[first, second], counts[second, first] = pairs, pairs[::-1]
    if players == 2 and counts.any():  # the match has its own interval, which these must agree with
        lead, low, high = (elo / 2 for elo in elo_interval(counts[0, 1].tolist(), z))
        return [Interval(lead, low, high), Interval(-lead, -high, -low)]
    model, scored_against = _Model(counts), np.isfinite(shortest_path(counts @ PAIR_SCORES > 0))
    ratings = []
    for player, logit in enumerate(model.best.tolist()):
        low = model.end(player, -1, z) if scored_against[player].all() else -math.inf
        high = model.end(player, 1, z) if scored_against[:, player].all() else math.inf
        ratings.append(Interval(ELO_A_LOGIT * logit, ELO_A_LOGIT * low, ELO_A_LOGIT * high))
    return ratings
