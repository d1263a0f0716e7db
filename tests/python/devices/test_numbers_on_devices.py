import pytest

import frit


def test_exact_remainders(device):
    def step(i, h):
        return (h * h + i) % (2**64 - 59)

    def hashed(x, seed):
        return x + (frit.fori_loop(0, 20, step, seed) >> 32)

    expected = 12345
    for i in range(20):
        expected = step(i, expected)
    frit.set_engine("compiled")
    x = frit.zeros(2, frit.int64, device=device)
    assert frit.jit(hashed)(x, 12345).tolist() == [expected >> 32] * 2


def test_a_check_on_a_number_that_is_on_the_device(device):
    decrement = frit.jit(lambda x, n: (x + 6 // n, n - 1))
    x, n = frit.zeros(2, device=device), 2
    for _ in range(2):
        x, n = decrement(x, n)
    assert x.tolist() == [9, 9]
    with pytest.raises(ZeroDivisionError):
        decrement(x, n)[0].tolist()
