"""Batches of small matrices are factored a member to a vector lane."""

import numpy as np
import pytest
from against_numpy import FLOATS, check, sample
from numpy.linalg import LinAlgError

import frit
from frit import linalg


def problem(members, side, dtype=np.float64):
    x = sample((members, side, side))
    symmetric = (x @ x.mT / side + np.eye(side)).astype(dtype)
    rows = np.random.default_rng(0).permuted(np.tile(np.arange(side), (members, 1)), axis=1)
    shuffled = np.take_along_axis(symmetric + x / 50, rows[..., None], 1).astype(dtype)
    return shuffled, symmetric, sample((members, side, 3), dtype, seed=1)


def results(xp, a, symmetric, b):
    return [
        xp.linalg.solve(a, b),
        xp.linalg.solve(a.mT, b[..., :1]),
        xp.linalg.inv(a[..., ::-1]),
        *xp.linalg.slogdet(a),
        xp.linalg.det(a),
        xp.linalg.cholesky(symmetric),
    ]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("side", [1, 3, 7, 16, 17, 29])
def test_against_numpy(side, dtype):
    frit.set_engine("reference")
    bound = 2000 * np.finfo(dtype).eps
    check(results, *problem(67, side, dtype), rtol=bound, atol=bound)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("side", [2, 7, 16])
def test_a_member_has_the_same_bits_in_any_batch(side, dtype):
    frit.set_engine("reference")
    arguments = [frit.asarray(each) for each in problem(301, side, dtype)]
    alone = [np.asarray(x) for x in results(frit, *(each[-1] for each in arguments))]
    for members, vector_bytes, threads in [(3, 64, 1), (37, 16, 1), (48, 32, 1), (301, 64, 3)]:
        frit.set_vector_bytes(vector_bytes)
        frit.set_num_threads(threads)
        found = results(frit, *(each[-members:] for each in arguments))
        assert [np.asarray(x)[-1].tobytes() for x in found] == [x.tobytes() for x in alone]


@pytest.mark.parametrize("side", [7, 20])
def test_a_failure_stays_in_its_lane(side):
    a, symmetric, _ = problem(70, side)
    a[41, 2], symmetric[41, 3, 3] = a[41, 5], -1
    for function, matrices in [(linalg.inv, a), (linalg.cholesky, symmetric)]:
        with pytest.raises(LinAlgError, match="number 41 of the batch"):
            function(matrices)
        is_nan = np.isnan(function(matrices, check=False)).reshape(70, -1)
        assert np.array_equal(is_nan, np.broadcast_to(np.arange(70)[:, None] == 41, is_nan.shape))
