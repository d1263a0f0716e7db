"""Filters of images, and a small convolutional network."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage

import frit
from benchmarks.case import Case
from benchmarks.programs.spectra import by_frit

WEIGHTS = np.random.default_rng(1).normal(size=(5, 5))
FILTERS: dict[str, Callable[[Any, Any], Any]] = {
    "gaussian_filter": lambda module, x: module.gaussian_filter(x, 2.0),
    "uniform_filter": lambda module, x: module.uniform_filter(x, 7),
    "maximum_filter": lambda module, x: module.maximum_filter(x, 5),
    "convolve": lambda module, x: module.convolve(x, WEIGHTS),
}


def filtered(name: str, side: int, *, scale: float) -> Case:
    side = max(3, round(side * scale**0.5))

    def program(xp: Any, x: Any) -> Any:
        return FILTERS[name](scipy.ndimage if xp is np else frit.ndimage, x)

    return Case(
        f"{name}, {side} x {side}",
        program,
        (np.random.default_rng(0).normal(size=(side, side)),),
        side**2,
    )


def training_step(batch: int, *, scale: float) -> Case:
    batch, rng = max(2, round(batch * scale)), np.random.default_rng(0)

    def program(xp: Any, images: Any, targets: Any, *weights: Any) -> Any:
        nn = frit.nn if xp is frit else xp.nn.functional
        conv, pool = (nn.conv, nn.max_pool) if xp is frit else (nn.conv2d, nn.max_pool2d)

        def loss(weights: Any) -> Any:
            x = images
            for kernels in weights[:2]:
                x = pool(nn.relu(conv(x, kernels, padding=1)), 2)
            return -(nn.log_softmax(x.reshape(batch, -1) @ weights[2], -1) * targets).sum() / batch

        if xp is frit:
            return frit.grad(loss)(weights)
        leaves = [each.detach().requires_grad_() for each in weights]
        return xp.autograd.grad(loss(leaves), leaves)

    shapes = (8, 1, 3, 3), (16, 8, 3, 3), (16 * 7 * 7, 10)
    inputs = (
        rng.normal(size=(batch, 1, 28, 28)),
        np.eye(10)[rng.integers(10, size=batch)],
        *(0.1 * rng.normal(size=each) for each in shapes),
    )
    singles = tuple(x.astype(np.float32) for x in inputs)
    return Case(
        f"The gradient of a convolutional network on {batch} images",
        program,
        singles,
        batch,
        # In float64, a near tie in a pool could go the other way.
        lambda xp, *_: by_frit(program)(xp, *singles),
    )
