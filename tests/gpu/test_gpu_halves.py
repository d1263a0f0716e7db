"""Products of float16 and bfloat16, which cuBLAS takes as they are stored."""

import numpy as np
import pytest
from cuda_setup import needs_stand_in, run_script
from numpy.testing import assert_array_equal

import frit

HALVES = pytest.mark.parametrize("dtype", ["float16", "bfloat16"])


def small_integers(*shapes):
    """Their products are exact in float32, in any order."""
    generator = np.random.default_rng(0)
    return [generator.integers(-4, 5, shape).astype(np.float32) for shape in shapes]


def on(device, dtype, arrays):
    return frit.eval(
        [frit.asarray(x).astype(getattr(frit, dtype)).to_device(device) for x in arrays]
    )


def expect_the_hosts_results(gpu, dtype, function, arrays):
    results = frit.jit(function)(*on(gpu, dtype, arrays))
    for result, wanted in zip(results, function(*on("cpu", dtype, arrays)), strict=True):
        assert (result.device, result.dtype) == (gpu, wanted.dtype)
        assert_array_equal(result.astype("f4"), np.asarray(wanted.astype("f4")))


@HALVES
def test_products_in_any_layout(gpu, dtype):
    def products(x, y, batch):
        heads = batch.reshape(3, 70, 2, 45).transpose(0, 2, 1, 3)
        plain = x @ y, y.T @ x.T, x[::-1, ::2] @ y[::2], x @ x.T, x[1:, 1:] @ y[1:]
        mixed = x @ y.astype("f4"), x.astype("f4") @ y.astype("f4"), (x + 1) @ y
        return *plain, *mixed, batch @ y, batch @ batch[::-1].mT, heads @ heads.mT

    expect_the_hosts_results(gpu, dtype, products, small_integers((65, 90), (90, 75), (3, 70, 90)))


@HALVES
def test_a_zero_tangent_hides_an_infinity(gpu, dtype):
    def slopes(x, y, weights):
        return frit.vjp(frit.matmul, x, y)[1](weights)

    x, y, weights = small_integers((65, 90), (90, 75), (65, 75))
    y[3, 5], y[4, 5], weights[:, 5] = np.inf, np.nan, 0
    y[3, 6:], weights[0] = 2**-20, 1
    expect_the_hosts_results(gpu, dtype, slopes, [x, y, weights])


@HALVES
def test_the_operands_are_not_widened_in_memory(gpu, dtype):
    def layers(x, weights):
        return frit.fori_loop(0, 3, lambda _, y: frit.tanh(y @ weights.T), x @ weights)

    x, weights = on(gpu, dtype, small_integers((64, 512), (512, 512)))
    assert frit.explain(frit.jit(layers), x, weights).temporary_bytes < weights.nbytes


@needs_stand_in
def test_a_gpu_without_bfloat16_multiplies_it_as_float32():
    script = """
        import frit
        x = frit.eval(frit.full((100, 100), -1.5, frit.bfloat16, device="cuda:0"))
        print([float(each[7, 9]) for each in frit.jit(lambda x: (x @ x, x @ x.T))(x)])
    """
    assert run_script(script, STAND_IN_SM=75).strip() == "[225.0, 225.0]"
