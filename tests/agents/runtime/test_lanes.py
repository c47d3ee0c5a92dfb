import numba
import numpy as np
import pytest

from agents.search.compiled.selection import _better, exponential
from agents.search.compiled.tree import NO_MOVE
from stackers_env.kernels.lanes import aligned, at_least, largest, load, store, sum_of, where


@numba.njit
def calculate(a, b, out):
    x, y = load(a), load(b)
    store(out, where(x > y, (2 - x) * y, at_least(x / 4 + y, -0.5)))
    return largest(x), sum_of(y), x == y


@pytest.mark.parametrize("seed", range(5))
def test_lanes_agree_with_numpy(seed):
    a, b = np.random.default_rng(seed).integers(-3, 4, (2, 16)).astype(np.float32)
    out = np.full(17, 99, np.float32)
    top, total, equal = calculate(a, b, out)
    assert out.tolist() == [*np.where(a > b, (2 - a) * b, np.maximum(a / 4 + b, -0.5)), 99]
    assert (top, total) == (a.max(), b.sum())
    assert [equal >> lane & 1 for lane in range(16)] == (a == b).tolist()


@pytest.mark.parametrize("unfit", [np.zeros(16), np.zeros(32, np.float32)[::2]])
def test_lanes_refuse_an_array_of_another_layout(unfit):
    fit = np.zeros(16, np.float32)
    with pytest.raises(TypeError, match="contiguous float32"):
        calculate(unfit, fit, fit)


def test_an_aligned_copy_starts_on_a_cache_line():
    for size in range(20):
        values = np.arange(3 * size).reshape(3, size).T
        copy = aligned(values)
        assert copy.tolist() == values.tolist()
        assert not size or copy.ctypes.data % 64 == 0


@numba.njit
def best_of(mask, scores):
    return _better(np.int64(NO_MOVE), np.float32(0), np.int64(0), mask, load(scores))[0]


@numba.njit
def softmax(mask, scores, out):
    weights = exponential(mask, load(scores) - largest(where(mask, load(scores), -99)))
    store(out, weights / sum_of(weights))


def test_best_of_and_softmax_look_only_at_the_given_pegs():
    rng, out = np.random.default_rng(0), np.zeros(16, np.float32)
    for mask in rng.integers(1, 1 << 16, 200, np.uint64):
        scores = rng.integers(-4, 5, 16).astype(np.float32)
        offered = np.where([int(mask) >> peg & 1 for peg in range(16)], scores, -np.inf)
        assert best_of(mask, scores) == offered.argmax()
        softmax(mask, scores, out)
        assert out == pytest.approx(np.exp(offered) / np.exp(offered).sum(), abs=0.002)


@pytest.mark.parametrize("score", [np.nan, -np.inf])
def test_best_of_gives_one_of_the_pegs_whatever_the_scores(score):
    assert best_of(np.uint64(0b10100), np.full(16, score, np.float32)) in (2, 4)
