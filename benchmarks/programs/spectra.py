"""Fourier transforms, alone and in a spectral method."""

import importlib
from typing import Any

import numpy as np
import scipy.fft

import frit
from benchmarks.case import Case, in_frit


def grad_of(xp: Any) -> Any:
    return frit.grad if xp is frit else importlib.import_module("jax").grad


def by_frit(program: Any) -> Any:
    """For a gradient, which NumPy lacks. The peer's result is then held against frit's."""
    return lambda _, *inputs: frit.tree_map(np.asarray, in_frit(program, inputs)())


def transform(name: str, shape: tuple[int, ...], *, scale: float) -> Case:
    shape = tuple(max(2, round(side * scale ** (1 / len(shape)))) for side in shape)
    x = np.random.default_rng(0).normal(size=(*shape, 2))
    x = x[..., 0].copy() if name == "rfftn" else x.view(complex)[..., 0]

    def program(xp: Any, x: Any) -> Any:
        return getattr(scipy.fft, name)(x, workers=-1) if xp is np else getattr(xp.fft, name)(x)

    return Case(f"{name} of shape {shape}", program, (x,), x.size)


def flow(side: int, with_gradient: bool, *, scale: float) -> Case:
    """A step of two-dimensional Navier-Stokes, for the vorticity."""
    side = max(4, 2 * round(side * scale**0.5 / 2))
    ky, kx = 1j * side * np.fft.fftfreq(side)[:, None], 1j * side * np.fft.rfftfreq(side)
    squares = -(kx**2 + ky**2).real
    inverse, decay = 1 / np.where(squares == 0, 1, squares), np.exp(-1e-5 * squares)

    def step(xp: Any, vorticity: Any) -> Any:
        w = xp.fft.rfft2(vorticity)
        u, v, wx, wy = (
            xp.fft.irfft2(each) for each in (w * inverse * ky, -w * inverse * kx, w * kx, w * ky)
        )
        return xp.fft.irfft2((w - 0.01 * xp.fft.rfft2(u * wx + v * wy)) * decay)

    def gradient(xp: Any, vorticity: Any) -> Any:
        return grad_of(xp)(lambda start: xp.sum(step(xp, start) ** 2))(vorticity)

    inputs = (np.random.default_rng(0).normal(size=(side, side)),)
    if with_gradient:
        return Case(
            f"The gradient of a spectral step, {side} x {side}",
            gradient,
            inputs,
            side**2,
            by_frit(gradient),
        )
    return Case(f"A spectral step of Navier-Stokes, {side} x {side}", step, inputs, side**2)
