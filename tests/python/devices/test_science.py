"""The filters and the solvers give the CPU's results on the device."""

import numpy as np
import pytest
from derivatives import sample
from same_bits import assert_same_bits

import frit
from frit import integrate, ndimage, optimize, sparse

pytestmark = pytest.mark.heavy

SAME_BITS = {
    "filter": lambda x: ndimage.gaussian_filter(x, 0.5),
    "ode": frit.vmap(lambda y: integrate.solve_ivp(lambda t, y: -y * y[0], (0, 1), y[:2]).y[:, -1]),
    "root": frit.vmap(lambda c: optimize.brentq(lambda x: x * x * x - c[0], -2, 2)),
    "callback": lambda x: frit.pure_callback(np.flipud, x, x + 1) * 2,
}
CLOSE = {
    "fft": frit.grad(lambda x: frit.sum(frit.fft.irfft2(1j * frit.fft.rfft2(x)) ** 3)),
    "sparse": lambda x: sparse.csr_array((x[0, :3], [0, 2, 5], [0, 2, 3]), shape=(2, 6)) @ x,
    "lu": lambda x: frit.linalg.lu_factor(x)[0],
}


@pytest.mark.parametrize("name", SAME_BITS | CLOSE)
def test_a_function(device, name):
    f, x = frit.jit((SAME_BITS | CLOSE)[name]), sample(6, 6)
    found = f(frit.asarray(x, device=device))
    assert found.device == device
    if name in SAME_BITS:
        assert_same_bits(found, f(x))
    np.testing.assert_allclose(found.to_device("cpu"), f(x), atol=1e-12)
