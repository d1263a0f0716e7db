"""Scalars answer as the numbers that they stand for."""

import dataclasses
import fractions
import logging
import math
import numbers
import sys
from collections.abc import Iterable, Sized

import numpy as np
import pandas as pd
import pytest

import frit

CLASSES = [
    *(bool, int, float, complex, numbers.Integral, numbers.Real, numbers.Number),
    *(np.integer, np.floating, np.generic, Iterable, Sized),
]


def classes_of(x):
    return [isinstance(x, each) for each in CLASSES]


@pytest.mark.parametrize("number", [3, 0.5, 2j, np.int64(3), np.float32(2), np.float64(2)])
def test_isinstance_of_an_argument(number):
    assert frit.jit(classes_of)(number) == classes_of(number)


def test_isinstance_of_other_scalars():
    def count_if_int(i, total):
        return total + (isinstance(i, int) and isinstance(i > 0, bool))

    assert frit.fori_loop(0, 3, count_if_int, 0) == 3
    assert classes_of(frit.arange(3.0).sum()) == classes_of(np.arange(3.0).sum())
    assert not isinstance(frit.zeros(()), numbers.Number)
    assert isinstance(frit.arange(3).sum(), frit.Array)


def test_a_scalar_that_is_written_becomes_an_array():
    total = frit.arange(3.0).sum()
    total[...] = 5
    assert type(total) is frit.Array
    assert total == 5


def test_testing_tools_take_scalars():
    total = frit.arange(3.0).sum()
    np.testing.assert_equal({"total": total}, {"total": 3})
    with pytest.raises(AssertionError):
        np.testing.assert_equal(total, 4)
    assert pytest.approx(total) == 3.0000001
    assert total == pytest.approx(3.0000001)


def test_text_and_methods_of_an_argument():
    def describe(n, x):
        return f"{n:03d} {x:.1f}", str(n + 1), repr(x), n.bit_length(), x.hex()

    jitted = frit.jit(describe)
    for args in (5, 0.25), (9, 0.5):
        assert jitted(*args) == describe(*args)


def test_printing_an_argument_does_not_make_it_static(capsys):
    @frit.jit
    def scaled(n, x):
        print(n, f"{2 * x:.2f}")
        return n * x

    assert [scaled(3, 0.5), scaled(4, 2.0)] == [1.5, 8]
    assert capsys.readouterr().out == "3 1.00\n"


def test_an_exception_shows_an_argument():
    def refuse(n):
        raise ValueError(f"no room for {n}")

    with pytest.raises(ValueError, match="no room for 3"):
        frit.jit(refuse)(3)


@dataclasses.dataclass
class Step:
    number: object


def test_a_counter_may_be_shown(capsys, caplog):
    def body(i, total):
        message = f"step {i:3d}"
        print(message, i, Step(i))
        sys.stdout.write(f"{i}")
        logging.getLogger().warning("%s", i)
        return total + i

    assert frit.fori_loop(0, 3, body, 0) == 3
    assert capsys.readouterr().out.count("traced") == 4
    assert "traced" in caplog.text


def key_in_a_variable(i):
    key = f"w{i}"
    print(key)
    return key


@pytest.mark.parametrize("make_key", [str, repr, "w{}".format, key_in_a_variable, lambda i: f"{i}"])
def test_a_counter_cannot_become_a_key(make_key):
    def body(i, total):
        return total + {"w1": 1}.get(make_key(i), 0)

    with pytest.raises(frit.TracerError, match=r"fori_loop's counter.*only go to print"):
        frit.fori_loop(0, 3, body, 0)


def test_an_assert_shows_its_message_and_uses_its_test():
    # pytest would rewrite an assert of this file.
    functions = {}
    exec("def shows(i, s): assert False, f'{i}'\ndef uses(i, s): assert f'{i}' != '1'", functions)
    with pytest.raises(AssertionError, match="traced"):
        frit.fori_loop(0, 3, functions["shows"], None)
    with pytest.raises(frit.TracerError):
        frit.fori_loop(0, 3, functions["uses"], None)


@pytest.mark.parametrize(
    ("convert", "under_jit"),
    [
        (float, 4),
        (complex, 4),
        (math.cos, math.cos(2) - 2 * math.sin(2)),
        (lambda x: math.fsum([x]), None),
        (frit.jit(math.cos), None),
    ],
)
def test_no_conversion_drops_a_derivative(convert, under_jit):
    slope = frit.grad(lambda x: x * convert(x).real)
    for function in [slope] if under_jit else [slope, frit.jit(slope)]:
        with pytest.raises(frit.TracerError, match="no derivative"):
            function(2.0)
    assert under_jit is None or frit.jit(slope)(2.0) == pytest.approx(under_jit)


def test_a_differentiated_number_may_be_tested_and_shown(capsys):
    def square(x):
        text = "%.1f" % x  # noqa: UP031
        print(text, f"{x:.2f}", float(x), repr(x))
        if float(x) > 0 and math.isfinite(x):
            return x * x + x.item() + float(frit.stop_gradient(x))
        return x

    assert frit.grad(square)(3.0) == 6
    assert capsys.readouterr().out == "3.0 3.00 3.0 3.0\n"


@pytest.mark.parametrize("other", [None, "1", object(), fractions.Fraction(1), 10**30, -(2**70)])
def test_each_element_is_compared_with_an_object(other):
    x = np.arange(3)
    assert (frit.asarray(x) == other).tolist() == (x == other).tolist()
    assert (frit.asarray(x) != other).tolist() == (x != other).tolist()


def test_a_traced_array_takes_a_series():
    column = pd.Series([1.0, 2.0])
    assert frit.grad(lambda x: (column / x - x * column).sum())(1.0) == -6
    with pytest.raises(TypeError, match="mask"):
        frit.jit(lambda x: x * np.ma.masked_less([1.0, 2.0], 2))(frit.ones(2))
