"""Vectors that all have one divisor are divided by multiplying."""

import numpy as np
import pytest

import frit


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"])
@np.errstate(all="ignore")
def test_every_quotient_is_numpys(dtype):
    frit.set_engine("compiled")
    info, random = np.iinfo(dtype), np.random.default_rng(0)
    edges = np.array([info.min, info.min + 1, info.max - 1, info.max, 0, 1, 2, 7], dtype)
    spread = random.integers(info.min, info.max, 300, dtype) >> random.integers(
        0, info.bits, 300, dtype
    )
    values = np.concatenate([edges, -edges, spread])
    for divisor in values:
        x = np.concatenate([values, values // divisor * divisor, values // divisor * divisor - 1])
        found = divmod(frit.asarray(x), frit.asarray(divisor))
        np.testing.assert_array_equal(found, divmod(x, divisor))
