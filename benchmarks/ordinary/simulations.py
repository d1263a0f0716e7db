"""Particles, Monte Carlo steps and iterations to a tolerance."""

import math

import numpy as np

from benchmarks.ordinary.program import Array, program


@program(lambda rng, n: (rng.random((n, 3)),), 600, 30)
def pairwise_distances(x: Array) -> Array:
    n, dimensions = x.shape
    out = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(dimensions):
                total += (x[i, k] - x[j, k]) ** 2
            out[i, j] = math.sqrt(total)
    return out


@program(lambda rng, n: (rng.random((n, 3)), rng.random(n)), 500, 24)
def gravity(x: Array, mass: Array) -> Array:
    force = np.zeros_like(x)
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            d = x[j] - x[i]
            pull = d / (np.sum(d * d) + 0.01) ** 1.5
            force[i] += mass[j] * pull
            force[j] -= mass[i] * pull
    return force


@program(lambda rng, n: (rng.random((n, 2)), int(math.sqrt(n / 4))), 30_000, 100)
def close_pairs(x: Array, side: int) -> int:
    head, following = np.full((side, side), -1), np.full(len(x), -1)
    for i in range(len(x)):
        a, b = int(x[i, 0] * side), int(x[i, 1] * side)
        following[i] = head[a, b]
        head[a, b] = i
    count = 0
    for i in range(len(x)):
        a, b = int(x[i, 0] * side), int(x[i, 1] * side)
        for p in range(max(a - 1, 0), min(a + 2, side)):
            for q in range(max(b - 1, 0), min(b + 2, side)):
                j = head[p, q]
                while j >= 0:
                    if j > i and (x[i, 0] - x[j, 0]) ** 2 + (x[i, 1] - x[j, 1]) ** 2 < side**-2.0:
                        count += 1
                    j = following[j]
    return count


@program(
    lambda rng, n: (rng.choice([-1, 1], (32, 32)), rng.integers(0, 32, (n, 2)), rng.random(n)),
    300_000,
    90,
)
def metropolis(spins: Array, sites: Array, uniform: Array) -> int:
    n, flips = len(spins), 0
    for step in range(len(uniform)):
        i, j = sites[step, 0], sites[step, 1]
        near = spins[i - 1, j] + spins[(i + 1) % n, j] + spins[i, j - 1] + spins[i, (j + 1) % n]
        change = 2 * spins[i, j] * near
        if change <= 0 or uniform[step] < math.exp(-0.4 * change):
            spins[i, j] *= -1
            flips += 1
    return flips


@program(lambda rng, n: (6 * rng.random(n), 0.6), 50_000, 40)
def kepler(means: Array, eccentricity: float) -> Array:
    out = np.empty_like(means)
    for i, mean in enumerate(means):
        angle = mean
        for _ in range(50):
            step = (angle - eccentricity * math.sin(angle) - mean) / (
                1 - eccentricity * math.cos(angle)
            )
            angle -= step
            if abs(step) < 1e-10:
                break
        out[i] = angle
    return out


def oscillator(state: Array) -> Array:
    return np.array([state[1], (1 - state[0] ** 2) * state[1] - state[0]])


@program(lambda _, n: (np.array([1.0, 0.0]), n), 50_000, 40)
def runge_kutta(state: Array, steps: int) -> Array:
    h = 0.01
    path = np.empty((steps, 2))
    for t in range(steps):
        k1 = oscillator(state)
        k2 = oscillator(state + h / 2 * k1)
        k3 = oscillator(state + h / 2 * k2)
        k4 = oscillator(state + h * k3)
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        path[t] = state
    return path
