"""Mistakes raise NumPy's exception types, say what is wrong, and leave the arrays as they were."""

import operator

import numpy as np
import pytest

import frit


def endless_list():
    items = [frit.ones(())]
    items.append(items)
    return items


MISTAKES = [
    (lambda x: x + frit.ones(4), ValueError, r"\(2, 3\).*\(4,\)"),
    (lambda x: x.sum(axis=2), np.exceptions.AxisError, "sum"),
    (lambda x: x.sum(axis=1.5), TypeError, "integer"),
    (lambda x: x.reshape(4), ValueError, "reshape"),
    (lambda x: x[7], IndexError, "7"),
    (lambda x: x[0, 7], IndexError, "7"),
    (lambda x: x[10**30], IndexError, "index"),
    (lambda x: x[0, 0, 0], IndexError, "too many"),
    (lambda x: x[1.0], IndexError, "float"),
    (lambda x: x["a"], IndexError, "str"),
    (lambda x: x[::0], ValueError, "step"),
    (lambda x: x[frit.asarray([7])].tolist(), IndexError, "7"),
    (lambda x: operator.setitem(x, [0, 7], 1), IndexError, "7"),
    (lambda x: operator.setitem(x, 0, [1, 2]), ValueError, "broadcast"),
    (lambda x: operator.setitem(x, 0, 300), OverflowError, "300"),
    (lambda x: operator.setitem(x, 0, float("nan")), ValueError, "NaN"),
    (lambda x: operator.delitem(x, 0), ValueError, "delete"),
    (lambda x: operator.iadd(x, 0.5), TypeError, "float64.*int8"),
    (lambda x: x + 300, OverflowError, "300"),
    (lambda x: x + "a", TypeError, "str"),
    (lambda x: x & 1j, TypeError, "complex128"),
    (lambda x: x.astype("object"), TypeError, "object"),
    (lambda x: x.to_device("opencl:63"), frit.DeviceError, "opencl:63"),
    (lambda x: x.to_device("tpu"), ValueError, "tpu"),
    (bool, ValueError, "ambiguous"),
    (float, TypeError, r"\(2, 3\)"),
    (lambda x: f"{x:.2f}", TypeError, r"\(2, 3\)"),
    (lambda x: len(x.sum()), TypeError, "no axes"),
    (lambda x: list(x.sum()), TypeError, "no axes"),
    (lambda x: range(x.mean()), TypeError, "integer"),
    (lambda x: frit.exp(x, x, x), TypeError, "3 arguments"),
    (lambda x: frit.exp(None), TypeError, "object"),
    (lambda x: frit.take(x, 0, mode="loop"), ValueError, "'wrap'"),
    (lambda x: frit.array([x, x[0]]), ValueError, "shape"),
    (lambda _: frit.array([[1], [1, 2]]), ValueError, "inhomogeneous"),
    (lambda _: frit.array(endless_list()), ValueError, "nested"),
    (lambda _: frit.array(["a"]), TypeError, "U1"),
    (lambda _: frit.array(np.datetime64("2020")), TypeError, "datetime64"),
    (lambda _: frit.zeros(-1), ValueError, "negative"),
    (lambda _: frit.zeros(2, device="cuda:63"), frit.DeviceError, "cuda:63"),
    (lambda _: frit.arange(2**58).block_until_ready(), MemoryError, "bytes"),
    (lambda _: frit.Array(), TypeError, "shape"),
    (lambda _: frit.Array.__new__(frit.Array) + 1, TypeError, "shape"),
    (lambda _: frit.ufunc.__new__(frit.ufunc)(1), TypeError, "constructor"),
    (lambda _: frit.set_engine("fast"), ValueError, "compiled"),
    (lambda _: frit.set_num_threads(0), ValueError, "0"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_is_reported_and_changes_nothing(mistake, error, message):
    x = frit.arange(6, dtype=frit.int8).reshape(2, 3) + 1
    with pytest.raises(error, match=message):
        mistake(x)
    assert (x * 2).tolist() == [[2, 4, 6], [8, 10, 12]]


def test_an_error_in_the_values_follows_only_what_depends_on_them(engine):
    x = frit.arange(3.0)
    bad, good = x[frit.asarray([7])] + 1, x + 1
    for read in [str, np.asarray, frit.eval, list, lambda y: float(y[0])]:
        with pytest.raises(IndexError):
            read(bad)
    assert good.tolist() == [1, 2, 3]
