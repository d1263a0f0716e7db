"""Sliding windows and convolutions."""

import numpy as np
import pytest
from against_numpy import assert_same, check, sample

import frit
from frit.lib.stride_tricks import as_strided, sliding_window_view

MODES = ["full", "same", "valid"]
# Unrolled taps, a loop over them, and a dot product for each output.
LENGTHS = [(90, 4), (200, 41), (45, 40)]


def whole_numbers(shape, seed=0):
    return sample(shape, np.int8, seed) % 9 - 4.0


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_every_length_of_window(engine, axis):
    def windows(xp, x):
        slide = xp.lib.stride_tricks.sliding_window_view
        return [slide(x, length, axis) + 1 for length in range(x.shape[axis] + 1)]

    check(windows, sample((2, 5, 4)))


@pytest.mark.parametrize(
    "windows",
    [
        lambda x: sliding_window_view(x, (5, 5)),
        lambda x: as_strided(x, (96, 96, 5, 5), 2 * x.strides),
    ],
)
def test_a_filter_reads_the_image_in_place(windows):
    def filtered(x, weights):
        return (windows(x) * weights).sum((2, 3))

    x, weights = whole_numbers((100, 100)), whole_numbers((5, 5), seed=1)
    report = frit.explain(frit.jit(filtered), x, weights)
    assert report.temporary_bytes < x.nbytes
    assert "minimum" not in report.kernel_ir
    frit.set_engine("compiled")
    assert_same(frit.jit(filtered)(x, weights), filtered(x, weights))


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("mode", MODES)
def test_an_infinity_reaches_only_its_own_outputs(engine, mode, lengths):
    signal, taps = (abs(whole_numbers(length)) + 1 for length in lengths)
    for position in (0, -1):
        for which in (0, 1):
            arguments = [signal.copy(), taps.copy()]
            arguments[which][position] = np.inf
            check(lambda xp, x, y: xp.convolve(x, y, mode), *arguments)


@pytest.mark.parametrize("lengths", LENGTHS)
def test_the_gradients_of_a_convolution_are_correlations(engine, lengths):
    signal, taps = (whole_numbers(length, seed) for seed, length in enumerate(lengths))
    weights = whole_numbers(sum(lengths) - 1, seed=2)
    slopes = frit.grad(lambda x, y: frit.convolve(x, y) @ weights, (0, 1))(signal, taps)
    assert_same(slopes, [np.correlate(weights, taps), np.correlate(weights, signal)])


@pytest.mark.parametrize("rows", [5, slice(None, None, 10**6), [3, 1]])
def test_a_few_of_very_many_windows_are_read_alone(rows):
    frit.set_engine("auto")
    x = frit.asarray(np.arange(10.0**7))
    expected = np.lib.stride_tricks.sliding_window_view(np.asarray(x), 20_000)[rows] + 1
    np.testing.assert_array_equal(frit.sliding_window_view(x, 20_000)[rows] + 1, expected)
