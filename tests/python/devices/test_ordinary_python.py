"""Python's own loops, and floats of 16 bits, give the CPU's bits on the device."""

import numpy as np
import pytest
from same_bits import assert_same_bits

import frit
from benchmarks import ordinary

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("program", ordinary.ENTRIES[::12], ids=lambda each: each.name)
def test_an_ordinary_function(device, program):
    expected = program.outcome(frit.jit(program.function), program.small_size, frit.array)
    frit.set_engine("compiled")
    with frit.default_device(device):
        found = program.outcome(frit.jit(program.function), program.small_size, frit.array)
    for one, other in zip(found, expected, strict=True):
        assert_same_bits(frit.asarray(one), frit.asarray(other), program.name)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_floats_of_16_bits(device, dtype):
    def bits(place):
        x = frit.asarray(np.arange(2**16, dtype="uint16"), device=place).view(dtype)
        y = frit.nan_to_num(x * x[::-1] / 3 + (x.astype(float) * 1.001).astype(dtype))
        return y.view("uint16").tolist()

    frit.set_engine("compiled")
    assert bits(device) == bits("cpu")
