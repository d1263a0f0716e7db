"""The compiler has not been tuned on these. Once it is, move them and write ten more."""

import math

import numpy as np

from benchmarks.ordinary.program import Array, program


@program(lambda rng, n: (rng.normal(size=(n, 2)),), 40_000, 40)
def lower_hull(points: Array) -> float:
    order = np.argsort(points[:, 0])
    hull = np.zeros(len(points), np.int64)
    size = 0
    for c in order:
        while size >= 2:
            a, b = hull[size - 2], hull[size - 1]
            turn = (points[b, 0] - points[a, 0]) * (points[c, 1] - points[a, 1])
            turn -= (points[b, 1] - points[a, 1]) * (points[c, 0] - points[a, 0])
            if turn > 0:
                break
            size -= 1
        hull[size] = c
        size += 1
    length = 0.0
    for k in range(1, size):
        dx = points[hull[k], 0] - points[hull[k - 1], 0]
        dy = points[hull[k], 1] - points[hull[k - 1], 1]
        length += math.sqrt(dx**2 + dy**2)
    return length


@program(lambda rng, n: (rng.random((n, 2)), rng.random((40, 2))), 20_000, 20)
def points_in_polygon(points: Array, corners: Array) -> Array:
    inside = np.zeros(len(points), np.bool_)
    for k in range(len(points)):
        x, y = points[k, 0], points[k, 1]
        j = len(corners) - 1
        for i in range(len(corners)):
            if (corners[i, 1] > y) != (corners[j, 1] > y):
                share = (y - corners[i, 1]) / (corners[j, 1] - corners[i, 1])
                if x < corners[i, 0] + share * (corners[j, 0] - corners[i, 0]):
                    inside[k] = not inside[k]
            j = i
    return inside * points[:, 0]


@program(lambda rng, n: (np.arange(n) / n + rng.normal(size=n),), 300_000, 60)
def isotonic_fit(y: Array) -> Array:
    means, counts = np.zeros(len(y)), np.zeros(len(y), np.int64)
    top = -1
    for value in y:
        top += 1
        means[top], counts[top] = value, 1
        while top > 0 and means[top - 1] > means[top]:
            total = counts[top - 1] + counts[top]
            means[top - 1] = (means[top - 1] * counts[top - 1] + means[top] * counts[top]) / total
            counts[top - 1] = total
            top -= 1
    fitted = np.empty(len(y))
    place = 0
    for block in range(top + 1):
        for _ in range(counts[block]):
            fitted[place] = means[block]
            place += 1
    return fitted


@program(lambda rng, n: (rng.uniform(80, 120, 8), n), 600, 14)
def american_puts(strikes: Array, steps: int) -> Array:
    up = math.exp(0.2 * math.sqrt(1 / steps))
    discount = math.exp(-0.05 / steps)
    p = (1 / discount - 1 / up) / (up - 1 / up)
    prices = np.empty(len(strikes))
    for k in range(len(strikes)):
        spot = 100 * up ** (2.0 * np.arange(steps + 1) - steps)
        value = np.maximum(strikes[k] - spot, 0.0)
        for level in range(steps, 0, -1):
            for i in range(level):
                spot[i] *= up
                held = discount * (p * value[i + 1] + (1 - p) * value[i])
                value[i] = max(held, strikes[k] - spot[i])
        prices[k] = value[0]
    return prices


@program(lambda rng, n: (rng.uniform(0, 20, n),), 100_000, 50)
def spiking_neuron(current: Array) -> tuple[Array, int]:
    v, u, spikes = -65.0, -13.0, 0
    trace = np.empty(len(current))
    for t in range(len(current)):
        v += 0.25 * (0.04 * v**2 + 5 * v + 140 - u + current[t])
        u += 0.25 * 0.02 * (0.2 * v - u)
        if v >= 30:
            v, u = -65.0, u + 8
            spikes += 1
        trace[t] = v
    return trace, spikes


@program(lambda rng, n: (rng.random((n, n)),), 500, 14)
def cheapest_seam(energy: Array) -> float:
    height, width = energy.shape
    cost = energy.copy()
    for i in range(1, height):
        for j in range(width):
            best = cost[i - 1, j]
            if j > 0 and cost[i - 1, j - 1] < best:
                best = cost[i - 1, j - 1]
            if j < width - 1 and cost[i - 1, j + 1] < best:
                best = cost[i - 1, j + 1]
            cost[i, j] += best
    return float(cost[-1].min())


@program(lambda rng, n: (rng.normal(size=n),), 1500, 30)
def sample_entropy(x: Array) -> float:
    short = long = 1
    for i in range(len(x) - 2):
        for j in range(i + 1, len(x) - 2):
            if abs(x[i] - x[j]) < 0.5 and abs(x[i + 1] - x[j + 1]) < 0.5:
                short += 1
                if abs(x[i + 2] - x[j + 2]) < 0.5:
                    long += 1
    return float(x.std() * math.log(short / long))


@program(lambda rng, n: (rng.normal(size=(n, 40)), rng.normal(size=n)), 2000, 50)
def lasso_by_coordinates(x: Array, y: Array) -> Array:
    n, p = x.shape
    weights, residual = np.zeros(p), y.copy()
    for _ in range(10):
        for j in range(p):
            column = x[:, j]
            norm = (column**2).sum()
            rho = (column * residual).sum() + norm * weights[j]
            new = np.sign(rho) * max(abs(rho) - 0.01 * n, 0.0) / norm
            if new != weights[j]:
                residual -= (new - weights[j]) * column
                weights[j] = new
    return weights


def ratings(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array]:
    return rng.uniform(1, 5, n), rng.integers(0, 300, n), rng.integers(0, 200, n)


@program(ratings, 50_000, 40)
def factor_ratings(stars: Array, users: Array, items: Array) -> float:
    p, q = np.full((300, 12), 0.3), np.full((200, 12), 0.4)
    loss = 0.0
    for k in range(len(stars)):
        u, i = users[k], items[k]
        error = stars[k]
        for f in range(12):
            error -= p[u, f] * q[i, f]
        loss += error**2
        for f in range(12):
            old = p[u, f]
            p[u, f] += 0.01 * (error * q[i, f] - 0.02 * old)
            q[i, f] += 0.01 * (error * old - 0.02 * q[i, f])
    return loss


@program(lambda rng, n: (rng.exponential(size=n), rng.exponential(3.5, n)), 200_000, 50)
def queue_waits(gaps: Array, services: Array) -> Array:
    free_at, waits = np.zeros(4), np.empty(len(gaps))
    now = 0.0
    for k in range(len(gaps)):
        now += gaps[k]
        server = np.argmin(free_at)
        start = max(now, free_at[server])
        waits[k] = start - now
        free_at[server] = start + services[k]
    return waits
