"""Fourier and cosine transforms of any length, as in numpy.fft and scipy.fft.

`n`, or `s`, cuts the axes or pads them with zeros. `norm` says which direction divides by the
length: "backward", "forward", or "ortho" for both by its root. frit chooses its own `workers`, and
never overwrites its input.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from frit import _core
from frit._core import Array, _fft
from frit._core._fft import fftfreq, fftshift, ifftshift, rfftfreq

__all__ = [
    "dct",
    "dctn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


def _named(function: Any, name: str, doc: str) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    result: Callable[..., Array] = function
    return result


def _along_one(name: str, doc: str) -> Callable[..., Array]:
    own = getattr(_fft, name)

    def transform(
        a: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        out: Any = None,
        *,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any:
        result = own(a, n, axis, norm)
        return result if out is None else _core._deliver(name, result, out)

    return _named(transform, name, doc)


def _along_several(name: str, default: tuple[int, int] | None = None) -> Callable[..., Array]:
    own = getattr(_fft, f"{name[:-1]}n")

    def transform(
        a: ArrayLike,
        s: Any = None,
        axes: Any = default,
        norm: str | None = None,
        out: Any = None,
        *,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Any:
        result = own(a, s, axes, norm)
        return result if out is None else _core._deliver(name, result, out)

    return _named(transform, name, f"{name[:-1]} along {'two' if default else 'several'} axes.")


fft = _along_one("fft", "The discrete Fourier transform.")
fft2 = _along_several("fft2", (-2, -1))
fftn = _along_several("fftn")
ifft = _along_one("ifft", "The inverse of fft.")
ifft2 = _along_several("ifft2", (-2, -1))
ifftn = _along_several("ifftn")
rfft = _along_one("rfft", "The terms of a real array's transform that have no negative frequency.")
rfft2 = _along_several("rfft2", (-2, -1))
rfftn = _along_several("rfftn")
irfft = _along_one("irfft", "The inverse of rfft.")
irfft2 = _along_several("irfft2", (-2, -1))
irfftn = _along_several("irfftn")
hfft = _along_one("hfft", "The real transform of a Hermitian signal, given its first half.")
hfft2 = _along_several("hfft2", (-2, -1))
hfftn = _along_several("hfftn")
ihfft = _along_one("ihfft", "The inverse of hfft.")
ihfft2 = _along_several("ihfft2", (-2, -1))
ihfftn = _along_several("ihfftn")


def dct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    """The discrete cosine transform, of type 1, 2, 3 or 4."""
    return dctn(x, type, n, axis, norm)


def idct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    """The inverse of dct."""
    return idctn(x, type, n, axis, norm)


def dctn(
    x: ArrayLike,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    """dct along several axes."""
    return _fft.dctn(x, type, s, axes, norm)


def idctn(
    x: ArrayLike,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
) -> Array:
    """The inverse of dctn."""
    return _fft.idctn(x, type, s, axes, norm)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from target on that has no prime factor above 5. It suits real arrays
    too."""
    return _fft.next_fast_len(target)
