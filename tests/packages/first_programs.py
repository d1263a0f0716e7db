"""What a new user runs first. It needs nothing but an installed frit."""

import numpy as np

import frit
from frit import distributions, infer

steps = 1000


def orbit(a, x):
    for _ in range(steps):
        x = a * x * (1 - x)
    return x


def clipped_squares(x):
    total = 0.0
    for i in range(len(x)):
        if x[i] > 0:
            total += x[i] ** 2
    return total


def model(y):
    mean = infer.sample("mean", distributions.Normal(0, 10))
    infer.sample("y", distributions.Normal(mean, 1), obs=y)


a, x = np.linspace(3.3, 4, 1001), np.full(1001, 0.3)
compiled = frit.jit(orbit)
np.testing.assert_array_equal(compiled(a, x), orbit(a, x))
steps = 500
np.testing.assert_array_equal(compiled(a, x), orbit(a, x))

y = np.linspace(-1, 3, 100)
np.testing.assert_allclose(frit.jit(frit.grad(clipped_squares))(y), 2 * np.maximum(y, 0))

fit = infer.nuts(model, y, key=frit.random.key(0), warmup=300, draws=300)
np.testing.assert_allclose(np.mean(fit.draws["mean"]), 1, atol=0.03)
