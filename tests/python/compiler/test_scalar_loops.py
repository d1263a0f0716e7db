"""Loops over single elements do no work on whole arrays, and neither do their gradients."""

import numpy as np
import pytest

import frit

RNG = np.random.default_rng(0)


def product(a):
    n = len(a)
    c = np.zeros_like(a)
    for i in range(n):
        for j in range(n):
            for k in range(n):
                c[i, j] += a[i, k] * a[k, j]
    return c


def eliminated(a):
    a = a.copy()
    for k in range(len(a)):
        for i in range(k + 1, len(a)):
            a[i, k] /= a[k, k]
            for j in range(k + 1, len(a)):
                a[i, j] -= a[i, k] * a[k, j]
    return a


def sorted_rows(a):
    a = a.copy()
    for row in range(len(a)):
        for i in range(1, len(a)):
            j = i
            while j > 0 and a[row, j - 1] > a[row, j]:
                a[row, j - 1], a[row, j] = a[row, j], a[row, j - 1]
                j -= 1
    return a


def diagonals(a):
    n = len(a)
    best = np.zeros_like(a)
    for width in range(1, n):
        for i in range(n - width):
            if a[i, i + width] > 0:
                best[i, i + width] = best[i + 1, i + width] + a[i, i + width]
            else:
                best[i, i + width] = best[i, i + width - 1] * a[i, i]
    return best / n


NESTS = [product, eliminated, sorted_rows, diagonals]


def matrix(n):
    return RNG.normal(size=(n, n)) / n + np.eye(n)


def gradient_of(f):
    return frit.grad(lambda a: np.sin(f(a) * np.arange(len(a))).sum())


@pytest.mark.parametrize("f", NESTS)
def test_a_nest_has_pythons_bits_and_its_gradient(f, engine):
    a = matrix(40)
    np.testing.assert_array_equal(frit.jit(f)(a), f(a))
    step = 1e-8 * RNG.normal(size=a.shape)
    above, below = (np.sin(f(a + h) * np.arange(len(a))).sum() for h in (step, -step))
    slope = (frit.jit(gradient_of(f))(a) * step).sum()
    assert slope == pytest.approx((above - below) / 2, 1e-4)


@pytest.mark.parametrize("f", [product, diagonals])
def test_a_gradient_keeps_no_array_for_each_step(f):
    a = matrix(200)
    assert frit.explain(gradient_of(f), a).temporary_bytes < 20 * a.nbytes


def test_a_bound_that_follows_from_the_loops_is_not_checked():
    assert "check" not in frit.explain(diagonals, matrix(100)).graph.lower()


def test_an_index_just_past_such_a_bound_is_checked():
    def f(x):
        total = 0.0
        for width in range(1, len(x)):
            for i in range(len(x) - width + 1):
                total += x[i + width]
        return total

    with pytest.raises(IndexError):
        frit.jit(f)(frit.ones(300)).item()
