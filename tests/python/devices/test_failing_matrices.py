"""A matrix that cannot be factored spoils only its own member, whichever library factors it."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import frit
from frit import linalg


@pytest.mark.parametrize("side", [3, 9])
@pytest.mark.parametrize("f", [linalg.inv, linalg.cholesky])
def test_a_singular_member(device, f, side):
    singular = scipy.linalg.block_diag(np.arange(1.0, 10).reshape(3, 3), np.eye(side - 3))
    batch = frit.asarray(np.stack([4 * np.eye(side), singular]), device=device)
    for matrices in batch, batch[1]:
        with pytest.raises(linalg.LinAlgError):
            f(matrices)

    @frit.jit
    @frit.value_and_grad
    def total(batch):
        results = f(batch, check=False)
        return frit.where(frit.isnan(results), 0, results).sum()

    value, gradient = total(batch)
    alone, expected = frit.value_and_grad(lambda a: f(a).sum())(4 * np.eye(side))
    assert_allclose(value.item(), alone.item())
    assert_allclose(gradient, np.stack([np.asarray(expected), np.zeros((side, side))]))
