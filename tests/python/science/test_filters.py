import itertools

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from derivatives import check_gradient, sample

import frit
from frit import ndimage, nn, signal

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]


def assert_close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(np.asarray(found), expected, tolerance, tolerance, strict=True)


def agree(module, name, *arguments, tolerance=1e-12, **options):
    theirs = getattr(scipy, module.__name__.removeprefix("frit."))
    assert_close(
        getattr(module, name)(*arguments, **options),
        getattr(theirs, name)(*arguments, **options),
        tolerance,
    )


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((20,), (4,)),
        ((3,), (8,)),
        ((9, 8), (3, 4)),
        ((2, 3), (6, 7)),
        ((12, 13), (10, 10)),
        ((4, 5, 3), (2, 1, 3)),
    ],
)
def test_convolutions(shapes, mode):
    x, y = sample(*shapes[0]), sample(*shapes[1], seed=1)
    for name, method in itertools.product(["convolve", "correlate"], ["direct", "fft"]):
        agree(signal, name, x, y + 1j * y[::-1], mode, method)
        agree(signal, name, (9 * x).astype(int), (9 * y).astype(int), mode, method)
    agree(signal, "fftconvolve", x, y, mode)
    for boundary in ("fill", "wrap", "symm") if x.ndim == 2 else ():
        agree(signal, "convolve2d", x, y, mode, boundary, 0.5)


def test_convolutions_along_some_axes_and_of_long_operands():
    for mode in "full", "same", "valid":
        agree(signal, "fftconvolve", sample(3, 20), sample(1, 6), mode, axes=1)
    agree(signal, "convolve", sample(5000), sample(2000), "same")


@pytest.mark.parametrize(("b", "a"), [(3, 3), (1, 2), (5, 1), (1, 1), (2, 20)])
def test_lfilter(b, a, engine):
    b, a, x = sample(b), np.r_[2, sample(a - 1) / a], sample(3, 30, 2)
    agree(signal, "lfilter", b, a, x, 1)
    agree(signal, "lfilter", b, a, x[0, :, 0] * 1j)
    if order := max(len(a), len(b)) - 1:
        start = sample(3, order, 2, seed=2)
        for found, expected in zip(
            signal.lfilter(b, a, x, 1, start), scipy.signal.lfilter(b, a, x, 1, start), strict=True
        ):
            assert_close(found, expected)


@pytest.mark.parametrize("mode", MODES)
def test_image_filters(mode):
    x, border = sample(11, 9), {"mode": mode, "cval": 0.3}
    for name, shape, origin in itertools.product(
        ["convolve", "correlate"], [(3, 3), (4, 5), (10, 9)], [0, (-1, 1)]
    ):
        agree(ndimage, name, x, sample(*shape, seed=1), origin=origin, **border)
    for name in "uniform_filter", "maximum_filter", "minimum_filter":
        agree(ndimage, name, x, (4, 3), origin=(1, 0), **border)
        agree(ndimage, name, x, 5, axes=(1,), **border)
    agree(ndimage, "maximum_filter", x, footprint=sample(3, 4) > 0, **border)
    agree(ndimage, "gaussian_filter", x, (1.5, 0), **border)
    agree(ndimage, "gaussian_filter", x, 1.2, (1, 2), truncate=3, **border)
    agree(ndimage, "gaussian_filter", x[0], 15.0, **border)
    agree(ndimage, "gaussian_filter", x.astype(np.float32), 1, tolerance=1e-6, **border)


def test_integer_images_keep_their_dtype():
    x = (sample(9, 8) * 100 + 120).astype(np.uint8)
    for name, argument in (
        ("uniform_filter", 3),
        ("maximum_filter", 3),
        ("gaussian_filter", 1),
        ("convolve", np.ones((2, 2)) / 4),
    ):
        agree(ndimage, name, x, argument)
    agree(ndimage, "convolve", x, -np.ones((3, 3)), output=np.float64)
    agree(ndimage, "map_coordinates", x, sample(2, 20, low=0, high=7))


def test_a_weight_of_zero_hides_nan():
    agree(ndimage, "correlate", np.r_[1.0, 2, np.nan, 4, 5], np.r_[1.0, 0, 1])


@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("mode", [*MODES, "grid-constant", "grid-wrap"])
def test_map_coordinates(mode, order):
    points = np.c_[sample(2, 60, low=-9, high=25, seed=1), [[0, 13, 4], [15, 0, 4]]]
    tolerance = 1e-4 if mode in ("nearest", "grid-constant", "reflect") and order > 1 else 1e-11
    agree(
        ndimage,
        "map_coordinates",
        sample(14, 16),
        points,
        order=order,
        mode=mode,
        cval=0.4,
        tolerance=tolerance,
    )


def conv_by_definition(x, w, stride, padding, dilation, groups):
    spread = np.zeros((*w.shape[:2], *(dilation * (np.array(w.shape[2:]) - 1) + 1)))
    spread[(..., *[slice(None, None, dilation)] * (w.ndim - 2))] = w
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * (w.ndim - 2))
    parts = np.split(padded, groups, 1)
    sums = [
        scipy.signal.correlate(parts[i * groups // len(w)], each[None], "valid")
        for i, each in enumerate(spread)
    ]
    return np.concatenate(sums, 1)[(..., *[slice(None, None, stride)] * (w.ndim - 2))]


@pytest.mark.parametrize("options", [(1, 0, 1, 1), (2, 1, 1, 1), (1, 2, 2, 2), (3, 0, 1, 2)])
@pytest.mark.parametrize(
    ("space", "window"), [((11,), (3,)), ((200,), (90,)), ((7, 8), (3, 2)), ((5, 4, 5), (2, 2, 2))]
)
def test_conv(space, window, options, engine):
    x, w = sample(2, 4, *space), sample(6, 4 // options[3], *window, seed=1)
    assert_close(nn.conv(x, w, *options), conv_by_definition(x, w, *options))


def test_pools_and_same_padding():
    x = sample(2, 3, 7, 8)
    for name, fill, combine in ("max_pool", -np.inf, np.max), ("avg_pool", 0, np.mean):
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
        assert_close(getattr(nn, name)(x, 3, 2, 1), combine(windows, (-2, -1)))
        assert_close(
            getattr(nn, name)(x, 2), combine(x[:, :, :6].reshape(2, 3, 3, 2, 4, 2), (3, 5))
        )
    assert nn.conv(x[0], sample(5, 3, 2, 3), padding="same").shape == (5, 7, 8)
    assert frit.grad(lambda a: nn.max_pool(a, 2).sum())(np.ones((1, 1, 2))).tolist() == [[[1, 0]]]


@pytest.mark.parametrize(
    "name", ["relu", "gelu", "selu", "silu", "softplus", "softmax", "log_softmax"]
)
def test_activations_are_jaxs(name):
    import jax

    x = np.r_[0, 30, -30, 6 * sample(9)].astype(np.float32).reshape(3, 4)
    assert_close(getattr(nn, name)(x), np.asarray(getattr(jax.nn, name)(x)), 1e-5)
    check_gradient(getattr(nn, name), sample(2, 3))


def test_one_hot():
    assert nn.one_hot([1, -1, 0], 2, axis=0).tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("f", "shapes"),
    [
        (lambda x, y: signal.convolve(x, y, "same"), [(4, 3), (2, 2)]),
        (signal.fftconvolve, [(5,), (3,)]),
        (lambda x, y: signal.lfilter(y[:2], frit.r_[1, y[2:] / 2], x), [(6,), (4,)]),
        (lambda x, y: ndimage.correlate(x, y, mode="mirror"), [(4, 3), (3, 2)]),
        (lambda x, s: ndimage.gaussian_filter(x, 2 + s, radius=2), [(6,), ()]),
        (lambda x, p: ndimage.map_coordinates(x, 2 + p), [(5,), (1, 3)]),
        (lambda x, w: nn.max_pool(nn.conv(x, w, 2, 1), 2), [(1, 2, 5), (2, 2, 3)]),
    ],
)
def test_gradients_in_both_operands(f, shapes):
    check_gradient(f, sample(*shapes[0]), sample(*shapes[1], seed=1), order=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: signal.convolve(x, x[0]),
        lambda x: signal.convolve(x, np.ones((2, 9)), "valid"),
        lambda x: signal.convolve(x, x, "half"),
        lambda x: signal.lfilter([1], [0, 1], x),
        lambda x: signal.lfilter([1], [1, 1], x, zi=[0]),
        lambda x: ndimage.correlate(x, x, origin=3),
        lambda x: ndimage.gaussian_filter(x, -1.0),
        lambda x: ndimage.gaussian_filter(x, 1e12),
        lambda x: ndimage.uniform_filter(x, (1, 2, 3)),
        lambda x: ndimage.map_coordinates(x, [[0.0]]),
        lambda x: nn.conv(x[None], np.ones((1, 3, 2))),
        lambda x: nn.max_pool(x[None], 5),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(ValueError):
        frit.eval(call(np.ones((4, 4))))


def test_the_slope_at_the_last_element_is_that_from_inside():
    ramp = np.arange(4.0)
    slopes = frit.grad(lambda at: ndimage.map_coordinates(2 * ramp, at[None], order=1).sum())(ramp)
    assert slopes.tolist() == [2] * 4


def test_a_traced_sigma_of_zero_leaves_its_axis():
    image = sample(4, 5)
    blur = frit.jit(lambda sigma: ndimage.gaussian_filter(image, (sigma, 0), 1, radius=3))
    assert_close(blur(np.array(1.0)), scipy.ndimage.gaussian_filter(image, (1, 0), 1, radius=3))
    check_gradient(blur, np.array(1.0), order=1)


def test_results_that_are_integers_or_masks():
    image, small = 9 * sample(5, 6), np.arange(100, 112, dtype=np.uint8)
    agree(ndimage, "map_coordinates", image, 3 * abs(sample(2, 9)), output=np.int32, order=1)
    agree(ndimage, "uniform_filter", image > -4, 2)
    assert_close(signal.convolve(small, small, method="fft"), np.convolve(small, small))


def test_weights_along_some_axes():
    image, weights = sample(4, 5, 6), sample(2, 3, seed=1)
    for name in "correlate", "convolve":
        expected = getattr(scipy.ndimage, name)(image, weights.T[:, None, :])
        assert_close(getattr(ndimage, name)(image, weights, axes=(2, 0)), expected)
