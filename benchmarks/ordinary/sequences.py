"""Recursive filters, checksums and masked updates."""

import math

import numpy as np

from benchmarks.ordinary.program import Array, program


@program(lambda rng, n: (rng.normal(size=n), 0.1), 1_000_000, 90)
def moving_average(x: Array, alpha: float) -> Array:
    y = np.empty_like(x)
    y[0] = x[0]
    for i in range(1, len(x)):
        y[i] = alpha * x[i] + (1 - alpha) * y[i - 1]
    return y


@program(lambda rng, n: (rng.normal(size=n),), 1_000_000, 90)
def biquad(x: Array) -> Array:
    y = np.zeros(len(x))
    first = second = 0.0
    for i, sample in enumerate(x):
        out = 0.2 * sample + first
        first, second = 0.4 * sample + 0.5 * out + second, 0.2 * sample - 0.3 * out
        y[i] = out
    return y


@program(lambda rng, n: (rng.normal(size=n), 0.1, 0.1, 0.8), 300_000, 90)
def garch_likelihood(returns: Array, omega: float, alpha: float, beta: float) -> float:
    variance, total = 1.0, 0.0
    for r in returns:
        total += math.log(variance) + r * r / variance
        variance = omega + alpha * r * r + beta * variance
    return -0.5 * total


@program(lambda rng, n: (1 + rng.random(n).cumsum() % 7,), 1_000_000, 90)
def largest_drawdown(prices: Array) -> float:
    peak, worst = prices[0], 0.0
    for price in prices:
        peak = max(peak, price)
        worst = max(worst, (peak - price) / peak)
    return worst


@program(lambda rng, n: (rng.normal(size=n),), 1_000_000, 90)
def leaky_units(x: Array) -> Array:
    y = np.empty_like(x)
    for i in range(x.size):
        if x[i] > 0:
            y[i] = x[i]
        else:
            y[i] = 0.1 * (np.exp(x[i]) - 1)
    return y


@program(lambda rng, n: (rng.normal(size=n),), 1_000_000, 90)
def count_into_bins(x: Array) -> Array:
    counts = np.zeros(64, np.int64)
    for value in x:
        if not -3 <= value < 3:
            continue
        counts[int((value + 3) / 6 * 64)] += 1
    return counts


@program(lambda rng, n: (rng.integers(0, 256, n, np.uint8),), 200_000, 60)
def crc32(data: Array) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= int(byte)
        for _ in range(8):
            crc = (crc >> 1) ^ 0xEDB88320 if crc & 1 else crc >> 1
    return crc ^ 0xFFFFFFFF


@program(lambda rng, n: (rng.integers(0, 256, n),), 1_000_000, 90)
def adler32(data: Array) -> int:
    a, b = 1, 0
    for byte in data:
        a = (a + byte) % 65521
        b = (b + a) % 65521
    return (b << 16) | a


@program(lambda rng, n: (rng.normal(size=n),), 1_000_000, 90)
def masked_update(x: Array) -> float:
    large = x > 0.5
    x[large] = np.sqrt(x[large]) + 1
    return float(x[x < 0].mean())


@program(lambda rng, n: (rng.normal(size=n),), 100_000, 90)
def trailing_maximum(x: Array) -> Array:
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = x[max(0, i - 19) : i + 1].max()
    return out
