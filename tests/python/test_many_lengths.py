"""From the third length of its arguments on, a jitted function shares programs between lengths."""

import numpy as np
import pytest

import frit

X = np.random.default_rng(0).normal(size=6000)
LENGTHS = [int(n) for n in np.random.default_rng(1).permutation(np.arange(5, 3000, 30))]


def smoothed(x):
    y = np.zeros_like(x)
    for i in range(1, len(x)):
        y[i] = 0.9 * y[i - 1] + x[i]
    return y


def standardised(x):
    x -= x.mean()
    x /= x.std()
    return x


FUNCTIONS = {
    "sum": lambda x: (x * x).sum() / len(x),
    "elements": lambda x: np.exp(x[1:]) - x[:-1],
    "selection": lambda x: x[x > 0],
    "loop": smoothed,
    "update": standardised,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_hundred_lengths_compile_at_most_six_times(name):
    jitted = frit.jit(FUNCTIONS[name])
    arguments = [frit.array(X[:n]) for n in LENGTHS]
    frit.set_engine("compiled")
    before = frit.stats()["compiles"]
    results = [frit.eval(jitted(x)) for x in arguments]
    assert 0 < frit.stats()["compiles"] - before <= 6
    frit.set_engine("reference")
    for n, argument, result in zip(LENGTHS, arguments, results, strict=True):
        x = frit.array(X[:n])
        expected = FUNCTIONS[name](x)
        np.testing.assert_array_equal(result, expected)
        np.testing.assert_array_equal(argument, x)
        assert (result is argument) == (expected is x)


def asks_for_the_length(x):
    return frit.eye(len(x)).sum(), f"{len(x)} values"


def returns_a_view(x):
    return x[1:]


def has_a_handler(x):
    try:
        return x[6]
    except IndexError:
        return -1.0


@pytest.mark.parametrize("f", [asks_for_the_length, has_a_handler, frit.median, frit.cumsum])
def test_what_needs_the_exact_length_gets_it(f):
    jitted = frit.jit(f)
    for n in 9, 8, 7, 6, 5, 1:
        frit.tree_map(np.testing.assert_array_equal, jitted(X[:n]), f(frit.array(X[:n])))


def test_a_view_stays_a_view_at_every_length():
    jitted = frit.jit(returns_a_view)
    for n in range(3, 9):
        x = frit.zeros(n)
        jitted(x)[...] = 1
        assert x.sum() == n - 1


def test_the_padding_cannot_be_read():
    element, total = frit.jit(lambda x, i: x[i] + x[-1]), frit.jit(lambda x, y: (x + y).sum())
    for n in range(5, 12):
        assert element(X[:n], frit.array(n - 1)) == 2 * X[n - 1]
        assert total(X[:n], X[:n]) == 2 * frit.sum(X[:n])
    with pytest.raises(IndexError):
        element(X[:13], frit.array(13)).item()
    with pytest.raises(ValueError, match="broadcast"):
        total(X[:14], X[:15])
    assert total(X[:1], X[:16]) == frit.sum(X[:1] + X[:16])


def test_an_effect_happens_once_for_each_call():
    calls = []

    def f(x):
        calls.append(1)
        return x.sum()

    jitted = frit.jit(f)
    with pytest.warns(frit.RetraceWarning):
        totals = [jitted(X[:n]) for n in range(5, 12)]
    assert totals == [frit.sum(X[:n]) for n in range(5, 12)]
    assert len(calls) == 7
