"""Ordinary NumPy code that leans on layouts, on writable results or on what a scalar lacks."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.linalg import LinearOperator, gmres

import frit

LAYOUTS = [
    *(
        lambda x, axes=axes: x.reshape(3, 3, 3).transpose(axes)
        for axes in itertools.permutations(range(3))
    ),
    lambda x: x.reshape(3, 3, 3).T[:, :1],
    lambda x: x.reshape(3, 3, 3).T[::-1, 0],
    lambda x: x[:3, None, None],
    lambda x: x[:3],
]


def test_elementwise_results_are_laid_out_as_numpys():
    host, own = np.arange(27.0), frit.arange(27.0)
    for first, second in itertools.product(LAYOUTS, repeat=2):
        expected = (first(host) * 100 + second(host)).ravel("K").tolist()
        assert (first(own) * 100 + second(own)).ravel("K").tolist() == expected
        assert frit.add(first(own) * 100, second(host)).ravel("K").tolist() == expected
    assert (-own.reshape(3, 9).T).strides == frit.sqrt(own.reshape(3, 9).T).strides == (8, 72)


def test_a_write_through_the_transpose_of_a_result():
    doubled = frit.ones((2, 3)).T * 2
    doubled.T.reshape(-1)[1] = 7
    assert doubled[1, 0] == 7


def test_numpys_as_strided_sees_the_whole_of_a_large_parent():
    sparse = frit.arange(1e5)[::1000]
    stepped = np.lib.stride_tricks.as_strided(sparse, (3,), (2000 * sparse.itemsize,))
    assert stepped.tolist() == [0, 2000, 4000]


def test_scipy_may_update_what_an_operator_returns():
    matrix = frit.asarray([[4.0, 1], [1, 3]])
    solution, status = gmres(LinearOperator((2, 2), lambda x: matrix @ x), np.array([6.0, 7]))
    assert status == 0
    np.testing.assert_allclose(solution, [1, 2], 1e-4)


def test_a_series_owns_its_elements():
    x = frit.zeros(2)
    series = pd.Series(x)
    series.iloc[0] = 5
    assert (series.tolist(), x.tolist()) == ([5, 0], [0, 0])


PAIRINGS = [
    lambda a, b: frit.ones(2).clip(a, b),
    lambda a, b: frit.ones(3).put(a, b),
    lambda a, b: frit.ones(2).__setitem__(a > 0, b),
    lambda a, b: frit.block([[a], [b]]),
    lambda a, b: frit.block([a.to_frame(), b.to_frame()]),
    lambda a, b: frit.random.beta(frit.random.key(0), a, b),
    lambda a, b: frit.random.default_rng(0).normal(a, b),
    lambda a, b: frit.random.default_rng(0).gamma(a, b),
    lambda a, b: frit.random.default_rng(0).uniform(a, b + 5),
    lambda a, b: frit.random.default_rng(0).integers(a, b + 5),
    lambda a, b: frit.random.default_rng(0).choice(a, p=b / 3),
    lambda a, b: frit.random.binomial(a, b / 3),
]


@pytest.mark.parametrize("pair", PAIRINGS)
def test_methods_samplers_and_blocks_compare_labels(pair):
    counts = pd.Series({"tea": 1, "jam": 2})
    pair(counts, counts)
    with pytest.raises(ValueError, match="labels"):
        pair(counts, counts[::-1])


def test_blocks_that_are_joined_end_to_end_may_have_any_labels():
    counts = pd.Series({"tea": 1, "jam": 2})
    assert frit.block([[counts, counts[::-1]]]).tolist() == [[1, 2, 2, 1]]


def test_a_number_argument_has_no_length_for_hasattr():
    def is_sequence(x):
        return hasattr(x, "__len__") or hasattr(x, "__iter__")

    assert not frit.jit(is_sequence)(3)
    assert frit.jit(is_sequence)(frit.ones(2))


def test_numpy_does_not_hide_why_it_cannot_store_a_traced_scalar():
    def store(x):
        np.zeros(1)[0] = x
        return x

    with pytest.raises(frit.TracerError, match="derivative"):
        frit.grad(store)(1.0)
