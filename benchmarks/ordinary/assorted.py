"""Longer functions from several fields."""

import math

import numpy as np

from benchmarks.ordinary.program import Array, program


@program(lambda rng, n: (rng.normal(size=(2 * n, n)), rng.normal(size=2 * n)), 150, 16)
def givens_least_squares(a: Array, b: Array) -> Array:
    m, n = a.shape
    r, y = a.copy(), b.copy()
    for j in range(n):
        for i in range(j + 1, m):
            if r[i, j] == 0.0:
                continue
            length = math.hypot(r[j, j], r[i, j])
            c, s = r[j, j] / length, r[i, j] / length
            for k in range(j, n):
                upper, lower = r[j, k], r[i, k]
                r[j, k] = c * upper + s * lower
                r[i, k] = c * lower - s * upper
            y[j], y[i] = c * y[j] + s * y[i], c * y[i] - s * y[j]
    x = np.zeros(n)
    for j in range(n - 1, -1, -1):
        x[j] = y[j] / r[j, j]
        y[:j] -= x[j] * r[:j, j]
    return x


@program(lambda rng, n: (rng.normal(size=(n, n, n)), 1.5, 10), 50, 10)
def red_black_poisson(charge: Array, omega: float, sweeps: int) -> Array:
    nx, ny, nz = charge.shape
    h = 1.0 / (nx - 1)
    phi = np.zeros((nx, ny, nz))
    phi[0, :, :] = 1.0
    for _ in range(sweeps):
        for colour in range(2):
            for i in range(1, nx - 1):
                for j in range(1, ny - 1):
                    for k in range(1 + (i + j + colour) % 2, nz - 1, 2):
                        near = phi[i - 1, j, k] + phi[i + 1, j, k]
                        near += phi[i, j - 1, k] + phi[i, j + 1, k]
                        near += phi[i, j, k - 1] + phi[i, j, k + 1]
                        target = (near + h * h * charge[i, j, k]) / 6.0
                        phi[i, j, k] += omega * (target - phi[i, j, k])
    return phi


def hourly_readings(rng: np.random.Generator, n: int) -> Array:
    readings: Array = 20 + 5 * np.sin(np.arange(n) * np.pi / 12) + rng.normal(size=n)
    readings[24:][rng.random(n - 24) < 0.03] = np.nan
    return readings


@program(lambda rng, n: (hourly_readings(rng, n), 24, 0.3, 0.02, 0.1), 400_000, 200)
def holt_winters(
    y: Array, period: int, alpha: float, beta: float, gamma: float
) -> tuple[Array, float]:
    level, trend = y[:period].mean(), 0.0
    season = y[:period] - level
    forecast = np.zeros(len(y))
    squares, seen = 0.0, 0
    for t in range(period, len(y)):
        slot = t % period
        forecast[t] = level + trend + season[slot]
        if np.isnan(y[t]):
            level += trend
            continue
        previous = level
        level = alpha * (y[t] - season[slot]) + (1 - alpha) * (level + trend)
        trend = beta * (level - previous) + (1 - beta) * trend
        season[slot] = gamma * (y[t] - level) + (1 - gamma) * season[slot]
        squares += (y[t] - forecast[t]) ** 2
        seen += 1
    return forecast, math.sqrt(squares / seen)


@program(lambda rng, n: (rng.integers(5, 100, n + 1),), 250, 24)
def matrix_chain_order(sides: Array) -> tuple[int, Array]:
    n = len(sides) - 1
    cost = np.zeros((n, n), dtype=np.int64)
    split = np.zeros((n, n), dtype=np.int32)
    for length in range(2, n + 1):
        for i in range(n - length + 1):
            j = i + length - 1
            cost[i, j] = 10**15
            for k in range(i, j):
                trial = cost[i, k] + cost[k + 1, j] + sides[i] * sides[k + 1] * sides[j + 1]
                if trial < cost[i, j]:
                    cost[i, j] = trial
                    split[i, j] = k
    return cost[0, n - 1], split


def random_csr(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array]:
    indptr = np.zeros(n + 1, np.int32)
    indptr[1:] = np.cumsum(rng.integers(2, 14, n))
    return indptr, rng.integers(0, n, indptr[-1], np.int32), 0.1 + rng.random(indptr[-1])


@program(lambda rng, n: (*random_csr(rng, n), rng.normal(size=(n, 16))), 20_000, 60)
def sparse_gram_product(indptr: Array, indices: Array, data: Array, block: Array) -> Array:
    """A.T @ (A @ block), in one pass over the rows of A."""
    width = block.shape[1]
    out = np.zeros_like(block)
    row = np.empty(width)
    for i in range(len(indptr) - 1):
        row[:] = 0.0
        for p in range(indptr[i], indptr[i + 1]):
            j, value = indices[p], data[p]
            for k in range(width):
                row[k] += value * block[j, k]
        for p in range(indptr[i], indptr[i + 1]):
            j, value = indices[p], data[p]
            for k in range(width):
                out[j, k] += value * row[k]
    return out


def heap_push(keys: Array, items: Array, size: int, key: float, item: int) -> int:
    hole = size
    while hole > 0:
        parent = (hole - 1) // 2
        if keys[parent] <= key:
            break
        keys[hole], items[hole] = keys[parent], items[parent]
        hole = parent
    keys[hole], items[hole] = key, item
    return size + 1


def heap_drop_first(keys: Array, items: Array, size: int) -> int:
    size -= 1
    hole, child = 0, 1
    while child < size:
        if child + 1 < size and keys[child + 1] < keys[child]:
            child += 1
        if keys[size] <= keys[child]:
            break
        keys[hole], items[hole] = keys[child], items[child]
        hole, child = child, 2 * child + 1
    keys[hole], items[hole] = keys[size], items[size]
    return size


@program(lambda rng, n: (*random_csr(rng, n), 0), 15_000, 80)
def dijkstra(indptr: Array, indices: Array, lengths: Array, source: int) -> Array:
    distance = np.full(len(indptr) - 1, np.inf)
    keys = np.zeros(len(indices) + 1)
    items = np.zeros(len(indices) + 1, dtype=np.int64)
    distance[source] = 0.0
    size = heap_push(keys, items, 0, 0.0, source)
    while size > 0:
        so_far, u = keys[0], items[0]
        size = heap_drop_first(keys, items, size)
        if so_far > distance[u]:
            continue
        for edge in range(indptr[u], indptr[u + 1]):
            v = indices[edge]
            trial = so_far + lengths[edge]
            if trial < distance[v]:
                distance[v] = trial
                size = heap_push(keys, items, size, trial, v)
    return distance


def shaken_lattice(rng: np.random.Generator, n: int) -> tuple[Array, float, float]:
    sites = np.indices((n, n)).reshape(2, -1).T + rng.uniform(0.4, 0.6, (n * n, 2))
    return 1.15 * sites[rng.permutation(n * n)], 1.15 * n, 2.5


@program(shaken_lattice, 90, 10)
def lennard_jones_cells(position: Array, box: float, cutoff: float) -> tuple[Array, float]:
    n, side = len(position), int(box / cutoff)
    counts = np.zeros((side, side), dtype=np.int64)
    members = np.zeros((side, side, 16), dtype=np.int64)
    for i in range(n):
        cx = int(position[i, 0] / box * side) % side
        cy = int(position[i, 1] / box * side) % side
        members[cx, cy, counts[cx, cy]] = i
        counts[cx, cy] += 1
    force = np.zeros((n, 2))
    energy = 0.0
    for cx in range(side):
        for cy in range(side):
            for near in range(9):
                ox, oy = (cx + near // 3 - 1) % side, (cy + near % 3 - 1) % side
                for a in range(counts[cx, cy]):
                    i = members[cx, cy, a]
                    for b in range(counts[ox, oy]):
                        j = members[ox, oy, b]
                        if j <= i:
                            continue
                        dx = position[i, 0] - position[j, 0]
                        dy = position[i, 1] - position[j, 1]
                        dx -= box * round(dx / box)
                        dy -= box * round(dy / box)
                        r2 = dx * dx + dy * dy
                        if r2 < cutoff * cutoff:
                            inverse6 = 1.0 / r2**3
                            energy += 4.0 * inverse6 * (inverse6 - 1.0)
                            push = 24.0 * inverse6 * (2.0 * inverse6 - 1.0) / r2
                            force[i, 0] += push * dx
                            force[i, 1] += push * dy
                            force[j, 0] -= push * dx
                            force[j, 1] -= push * dy
    return force, energy


def labelled_trials(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array, Array]:
    x = rng.normal(size=(60, 4))
    y = (x @ rng.normal(size=4) + rng.logistic(size=60) > 0).astype(np.float64)
    return x, y, 0.3 * rng.normal(size=(n, 4)), rng.random(n)


def log_posterior(x: Array, y: Array, weights: Array) -> float:
    total: float = -0.5 * np.sum(weights**2)
    for i in range(x.shape[0]):
        z = 0.0
        for k in range(x.shape[1]):
            z += x[i, k] * weights[k]
        total += y[i] * z - math.log1p(math.exp(z))
    return total


@program(labelled_trials, 2500, 40)
def sample_logistic_weights(x: Array, y: Array, jumps: Array, uniform: Array) -> tuple[Array, int]:
    chain = np.empty_like(jumps)
    weights = np.zeros(x.shape[1])
    current = log_posterior(x, y, weights)
    accepted = 0
    for step in range(len(jumps)):
        proposal = weights + jumps[step]
        proposed = log_posterior(x, y, proposal)
        if math.log(uniform[step]) < proposed - current:
            weights, current = proposal, proposed
            accepted += 1
        chain[step] = weights
    return chain, accepted


def quickselect(values: Array, rank: int) -> float:
    left, right = 0, len(values) - 1
    while left < right:
        pivot = values[(left + right) // 2]
        i, j = left, right
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i += 1
                j -= 1
        if rank <= j:
            right = j
        elif rank >= i:
            left = i
        else:
            break
    return float(values[rank])


@program(lambda rng, n: (rng.normal(size=(n, 101)),), 3000, 4)
def row_medians(samples: Array) -> Array:
    rows, columns = samples.shape
    medians = np.empty(rows)
    for i in range(rows):
        medians[i] = quickselect(samples[i], columns // 2)
    return medians


def blobs(rng: np.random.Generator, n: int) -> tuple[Array, Array, float]:
    middles = rng.uniform(-6, 6, (6, 3))
    points = middles[rng.integers(0, 6, n)] + rng.normal(size=(n, 3))
    return points, middles + 1.5 * rng.normal(size=(6, 3)), 1e-4


@program(blobs, 20_000, 80)
def k_means(points: Array, guesses: Array, tolerance: float) -> tuple[Array, Array, int]:
    n, dimensions = points.shape
    centres = guesses.copy()
    labels = np.zeros(n, dtype=np.int64)
    shift, rounds = np.inf, 0
    while shift > tolerance and rounds < 50:
        sums = np.zeros_like(centres)
        counts = np.zeros(len(centres), dtype=np.int64)
        for i in range(n):
            nearest, least = 0, np.inf
            for c in range(len(centres)):
                squared = 0.0
                for k in range(dimensions):
                    squared += (points[i, k] - centres[c, k]) ** 2
                if squared < least:
                    nearest, least = c, squared
            labels[i] = nearest
            sums[nearest] += points[i]
            counts[nearest] += 1
        shift = 0.0
        for c in range(len(centres)):
            if counts[c] > 0:
                mean = sums[c] / counts[c]
                shift = max(shift, math.sqrt(np.sum((mean - centres[c]) ** 2)))
                centres[c] = mean
        rounds += 1
    return centres, labels, rounds
