"""Arithmetic on traced Python numbers gives Python's value, or raises."""

import functools
import random

import numpy as np
import pytest
from number_programs import anything, arguments, reduced

import frit

MASK = 2**64 - 1


def outcome(function, *args):
    try:
        result = function(*args)
        return result.item() if isinstance(result, frit.Array) else result
    except (ArithmeticError, TypeError, ValueError) as error:
        return error


def python_loop(lower, upper, body, carry):
    return functools.reduce(lambda carry, i: body(i, carry), range(lower, upper), carry)


def outcomes(source, rng):
    plain = eval(f"lambda a, b, c: {source}")
    jitted = frit.jit(plain)
    for args in (arguments(rng) for _ in range(8)):
        yield args, outcome(plain, *args), outcome(jitted, *args)


def seeds(engine):
    return range(300 if engine == "reference" else 12)


def test_masks_and_remainders_are_exact(engine):
    for rng in map(random.Random, seeds(engine)):
        source = reduced(rng)
        for args, expected, found in outcomes(source, rng):
            assert type(found) is type(expected), (source, args)
            assert isinstance(found, Exception) or found == expected, (source, args)


def test_any_expression_is_right_or_raises(engine):
    values = refusals = 0
    for rng in map(random.Random, seeds(engine)):
        source = anything(rng, rng.randint(1, 3))
        for args, expected, found in outcomes(source, rng):
            if not isinstance(found, Exception):
                values += 1
                assert repr(found) == repr(expected), (source, args)
            elif not isinstance(expected, Exception):
                refusals += 1
                assert isinstance(found, OverflowError), (source, args)
    assert values > 3 * refusals


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (lambda a, b: (a < b) + (a < b) - (a > b), (1, 2)),
        (lambda a: -(a > 0), (1,)),
        (lambda a: ~(a > 0), (1,)),
        (lambda a, b: (a > 0) & (b > 0), (1, 2)),
        (lambda a, b: a / b, (2**53 + 1, 3)),
        (lambda a: a / 2**64, (2**62 + 1,)),
        (lambda a, x: a > x, (2**53 + 1, 2.0**53)),
        (lambda a: a < 10**30, (3,)),
        (lambda a: 10**-a, (2,)),
        (lambda a: 3**a, (39,)),
        (lambda a: 3**a % 1000000007, (1000,)),
        (lambda a, b: (a + b) // 2, (2**63 - 1, 2**63 - 3)),
        (lambda a, b: a * b >> 64, (2**63 - 1, 2**62 + 5)),
        (lambda x, y: x // y, (1.0, -np.inf)),
        (lambda x: round(x, 1), (0.15,)),
        (lambda a: round(a, -1), (25,)),
    ],
)
def test_pythons_value(function, args):
    assert repr(frit.jit(function)(*args).item()) == repr(function(*args))


@pytest.mark.parametrize(
    ("function", "args", "error"),
    [
        (lambda a: 5 % a, (0,), ZeroDivisionError),
        (lambda a: 5 / a, (0,), ZeroDivisionError),
        (lambda x: 5 / x, (-0.0,), ZeroDivisionError),
        (lambda x: x**-2, (0.0,), ZeroDivisionError),
        (lambda x: x**2, (1e200,), OverflowError),
        (lambda x: x**0.5, (-4.0,), ValueError),
        (lambda a: 1 << a, (-1,), ValueError),
        (lambda a: 2**a, (-1,), ValueError),
        (lambda a: 10**-a, (-1,), ValueError),
        (lambda a: 3**a, (40,), OverflowError),
        (lambda a: a + 1, (2**63 - 1,), OverflowError),
        (lambda a: a // -1, (-(2**63),), OverflowError),
        (abs, (-(2**63),), OverflowError),
        (lambda a: a * frit.ones(2, frit.int8), (128,), OverflowError),
    ],
)
def test_errors(function, args, error):
    with pytest.raises(error):
        frit.eval(frit.jit(function)(*args))


def xorshift(_, x):
    x ^= (x << 13) & MASK
    x ^= x >> 7
    return (x ^ (x << 17)) & MASK


@pytest.mark.parametrize(
    ("body", "seed"),
    [
        (lambda _, s: (1664525 * s + 1013904223) % 2**32, 1),
        (lambda _, s: (6364136223846793005 * s + 1442695040888963407) % 2**64, 1),
        (lambda i, h: ((h ^ i) * 0x100000001B3) & MASK, 0xCBF29CE484222325),
        (lambda i, h: (h * 2654435761 + i) % (2**61 - 1), 7),
        (lambda i, h: frit.cond(i % 3 == 0, lambda: h * h & MASK, lambda: i), 3),
        (xorshift, 88172645463325252),
    ],
)
def test_hashes_in_loops(body, seed, engine):
    def in_python(i, h):
        return int(body(i, h))

    assert frit.fori_loop(0, 50, body, seed).item() == python_loop(0, 50, in_python, seed)


def test_a_long_polynomial_is_exact_in_its_last_word():
    def checksum(h):
        for letter in range(1500):
            h = h * 31 + letter
        return h & MASK

    frit.set_engine("reference")
    assert frit.jit(checksum)(5).item() == checksum(5)


@pytest.mark.parametrize(
    ("body", "start", "last_that_fits"),
    [
        (lambda i, product: product * (i + 1), 1, 20),
        (lambda _, total: total + 2**60, 0, 7),
        (lambda _, total: total - 2**50, -(2**63) + 2**52, 4),
        (lambda i, total: frit.fori_loop(0, 4, lambda _, t: t + 2**58, total), 0, 7),
        (lambda i, total: frit.cond(i > 0, lambda t: t + 2**61, lambda t: t, total), 0, 4),
    ],
)
def test_a_carry_raises_when_it_outgrows_64_bits(body, start, last_that_fits):
    expected = python_loop(0, last_that_fits, lambda i, carry: int(body(i, carry)), start)
    assert frit.fori_loop(0, last_that_fits, body, start).item() == expected
    with pytest.raises(OverflowError, match="does not fit in 64 bits"):
        frit.fori_loop(0, last_that_fits + 1, body, start).item()


def test_carries_that_feed_each_other_are_checked():
    def fibonacci(steps):
        return frit.fori_loop(0, steps, lambda _, pair: (pair[1], pair[0] + pair[1]), (0, 1))[1]

    assert fibonacci(91).item() == 7540113804746346429
    with pytest.raises(OverflowError):
        fibonacci(92).item()


def test_ordinary_loops_have_no_checks():
    def stepping(x, n, dt):
        return frit.fori_loop(0, n, lambda i, x: x * ((i + 1) * dt) + i * n - i / (i + 1), x)

    def counting(x):
        def step(state):
            value, count = state
            return value * 2, frit.cond(value > 1, lambda c: c + 1, lambda c: c, count)

        return frit.while_loop(lambda state: state[0] < 100, step, (x, 0))

    x = frit.ones(1000)
    for report in frit.explain(stepping, x, 10, 0.1), frit.explain(frit.vmap(counting), x):
        assert [loop.form for loop in report.loops] == ["lane-wise"]
        assert str(-(2**63)) not in report.graph


def test_a_large_argument_gets_a_trace_with_checks():
    square = frit.jit(lambda n: n * n)
    assert square(square(3)) == 81
    assert square.cache_size() == 1
    with pytest.raises(OverflowError):
        square(square(2**31 - 1)).item()


def test_checks_leave_a_loop_lane_wise():
    def checked(x, n, dt):
        return frit.fori_loop(0, n, lambda i, x: frit.sin(x) * (dt / n) + i**5 // (n - i), x)

    report = frit.explain(checked, frit.ones(1000), 10, 0.1)
    assert [loop.form for loop in report.loops] == ["lane-wise"]
    assert str(-(2**63)) in report.graph


def test_a_check_on_numbers_lets_an_update_reuse_its_memory():
    @frit.jit
    def advance(u, dt, dx):
        u += dt / dx**2

    u = frit.eval(frit.ones(10**5))
    advance(u, 1.0, 0.5)
    assert frit.explain(advance, u, 1.0, 0.5).launches == 1
    with pytest.raises(ZeroDivisionError):
        advance(u, 1.0, 0.0)
    assert frit.all(u == 5)


def test_what_does_not_run_raises_nothing(engine):
    guarded = frit.jit(lambda n: frit.cond(n != 0, lambda: 1 / n, lambda: 0.0))
    assert guarded(0) == 0
    repeated = frit.jit(lambda n, d: frit.fori_loop(0, n, lambda _, s: s + 6 // d, 0))
    assert repeated(0, 0) == 0
    with pytest.raises(ZeroDivisionError):
        repeated(1, 0).item()
    members = frit.vmap(lambda n: frit.fori_loop(0, n, lambda i, s: s + 6 // (3 - i), 0))
    assert members(frit.arange(4)).tolist() == [0, 2, 5, 11]
    with pytest.raises(ZeroDivisionError):
        members(frit.arange(5)).tolist()


def test_an_error_ends_a_while_loop(engine):
    climb = frit.jit(lambda d: frit.while_loop(lambda s: s < 10, lambda s: s + 5 // d, 0))
    with pytest.raises(ZeroDivisionError):
        climb(0).item()


@pytest.mark.parametrize(("done", "steps"), [(False, 3), (True, 0)])
def test_invert_means_not_in_control_flow(done, steps):
    def count(n):
        return frit.while_loop(lambda s: ~s[1], lambda s: (s[0] + 1, s[0] >= n), (0, done))[0]

    assert count(2) == frit.jit(count)(2) == steps
    with pytest.raises(TypeError, match="-1 or -2"):
        frit.fori_loop(0, 3, lambda i, s: s + ~(i > 1), 0)


def test_a_differentiated_float_may_pass_through_infinity():
    assert frit.grad(lambda x: frit.where(x > 0, 1 / x, 0))(0.0) == 0


def test_results_go_on_as_python_numbers():
    factorial = frit.fori_loop(1, 21, lambda i, product: product * i, 1)
    assert factorial * 1000 == 2432902008176640000000
    assert (frit.ones(1, frit.float32) * (factorial // 7)).dtype == frit.float32
    with pytest.raises(ZeroDivisionError):
        factorial // 0
