import numpy as np
import pytest
import scipy.fft
from derivatives import check_gradient, sample
from same_bits import assert_same_bits

import frit

NAMES = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]


def signal_for(name, *shape, dtype=np.float64):
    x = sample(*shape).astype(dtype)
    return (
        x if name.startswith(("rfft", "ihfft")) else x + 1j * sample(*shape, seed=1).astype(dtype)
    )


def assert_close(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    error = np.linalg.norm(np.asarray(found) - expected)
    assert error <= 8 * np.finfo(expected.dtype).eps * np.linalg.norm(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", NAMES[:4])
def test_every_kind_of_length(name, dtype):
    long = [255, 256, 257, 514, 1000, 2 * 1009, 4096, 5 * 1009, 89 * 97, 10007, 3**9, 2**16]
    for n in [*range(1, 100), 166, 178, *long]:
        for rows in (), (3,), (19,):
            x = signal_for(name, *rows, n, dtype=dtype)
            assert_close(getattr(frit.fft, name)(x, n), getattr(scipy.fft, name)(x, n))


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("name", NAMES)
def test_axes_lengths_and_norms(name, norm, engine):
    x = signal_for(name, 6, 21, 10)
    for suffix, arguments in [
        ("", (None, 0)),
        ("", (30, 1)),
        ("", (5,)),
        ("2", ()),
        ("n", ()),
        ("n", ((8, 7), (2, 0))),
    ]:
        own, theirs = (getattr(each, name + suffix) for each in (frit.fft, scipy.fft))
        assert_close(own(x, *arguments, norm=norm), theirs(x, *arguments, norm=norm))


@pytest.mark.parametrize("name", NAMES[:4])
def test_views_and_long_columns(name):
    for shape in (40, 36), (600, 2), (2500, 5):
        x = signal_for(name, *shape)
        for view in lambda a: a, lambda a: a.T, lambda a: a[::-1, ::2]:
            assert_close(
                getattr(frit.fft, name)(view(frit.asarray(x)), 38, 0),
                getattr(scipy.fft, name)(view(x), 38, 0),
            )
        assert_close(getattr(frit.fft, name)(x, axis=0), getattr(scipy.fft, name)(x, axis=0))


@pytest.mark.parametrize("shape", [(37, 50), (5000,), (1031,)])
def test_bits_depend_on_neither_threads_nor_vectors(shape):
    x = signal_for("fft", *shape)
    expected = np.asarray(frit.fft.fft(x))
    for threads, width in (1, 16), (3, 32):
        frit.set_num_threads(threads)
        frit.set_vector_bytes(width)
        assert_same_bits(frit.jit(frit.fft.fft)(x), expected)


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_cosine_transforms(kind, norm):
    for n in range(2 if kind == 1 else 1, 10):
        x = sample(3, n)
        for name in "dct", "idct", "dctn":
            assert_close(
                getattr(frit.fft, name)(x, kind, norm=norm),
                getattr(scipy.fft, name)(x, kind, norm=norm),
            )
    z = signal_for("fft", 7, 3, dtype=np.float32)
    assert_close(frit.fft.dct(z, kind, 9, 0, norm), scipy.fft.dct(z, kind, 9, 0, norm))


@pytest.mark.parametrize("n", [5, 6])
@pytest.mark.parametrize("name", [*NAMES, "dct"])
def test_derivatives(name, n):
    def f(a, b):
        z = getattr(frit.fft, name)(a * b if name in ("rfft", "ihfft") else a + 1j * b, n=n)
        return frit.sin(z.real) + z.imag**2

    check_gradient(f, sample(n), sample(n, seed=1))
    x = sample(2, n)
    np.testing.assert_allclose(
        frit.jacfwd(lambda a: f(a, x))(x), frit.jacobian(lambda a: f(a, x))(x), atol=1e-12
    )


def test_a_member_with_nan_spoils_no_other():
    x = sample(9, 16)
    x[4, 3] = np.nan
    found = frit.vmap(frit.fft.rfft)(x)
    assert np.isnan(found).any(axis=1).tolist() == [i == 4 for i in range(9)]


def test_numpys_names_are_traced():
    x = sample(8)
    assert_close(
        frit.jit(lambda a: np.fft.irfft(np.fft.fftshift(np.fft.rfft(a))))(x),
        np.fft.irfft(np.fft.fftshift(np.fft.rfft(x))),
    )


@pytest.mark.parametrize("n", [1, 4, 7])
def test_frequencies_and_shifts(n):
    for name in "fftfreq", "rfftfreq":
        assert_same_bits(getattr(frit.fft, name)(n, 0.1), getattr(np.fft, name)(n, 0.1))
    for name in "fftshift", "ifftshift":
        assert_same_bits(getattr(frit.fft, name)(sample(n, 3)), getattr(np.fft, name)(sample(n, 3)))
    assert frit.fft.next_fast_len(143 * n) == scipy.fft.next_fast_len(143 * n, real=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: frit.fft.fft([]), ValueError),
        (lambda: frit.fft.fft([1.0], -1), ValueError),
        (lambda: frit.fft.rfft([1j]), TypeError),
        (lambda: frit.fft.fft([1.0], axis=1), IndexError),
        (lambda: frit.fft.fft([1.0], norm="unit"), ValueError),
        (lambda: frit.fft.fftn([1.0], (2, 2), (0,)), ValueError),
        (lambda: frit.fft.dct([1.0], 5), ValueError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error):
        call()


def test_scipys_hints_change_nothing():
    x = np.arange(6.0).reshape(2, 3)
    for f in frit.fft.fft, frit.fft.rfft2, frit.fft.dct, frit.fft.idctn:
        np.testing.assert_array_equal(f(x, overwrite_x=True, workers=2), f(x))
