"""Dynamic programming."""

import numpy as np

from benchmarks.ordinary.program import Array, program


def two_words(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    return rng.integers(0, 4, n), rng.integers(0, 4, n + 3)


@program(two_words, 1000, 40)
def common_subsequence(a: Array, b: Array) -> int:
    table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    for i in range(len(a)):
        for j in range(len(b)):
            if a[i] == b[j]:
                table[i + 1, j + 1] = table[i, j] + 1
            else:
                table[i + 1, j + 1] = max(table[i, j + 1], table[i + 1, j])
    return int(table[-1, -1])


@program(two_words, 1000, 40)
def edit_distance(a: Array, b: Array) -> int:
    previous, current = np.arange(len(b) + 1), np.zeros(len(b) + 1, np.int64)
    for i in range(1, len(a) + 1):
        current[0] = i
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            current[j] = min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
        previous, current = current, previous
    return int(previous[-1])


@program(lambda rng, n: (rng.normal(size=n), rng.normal(size=n)), 800, 36)
def time_warping(x: Array, y: Array) -> float:
    cost = np.full((len(x) + 1, len(y) + 1), np.inf)
    cost[0, 0] = 0
    for i in range(1, len(x) + 1):
        for j in range(1, len(y) + 1):
            best = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
            cost[i, j] = abs(x[i - 1] - y[j - 1]) + best
    return float(cost[-1, -1])


@program(lambda rng, n: (rng.integers(1, 30, n), rng.random(n), 5 * n), 500, 20)
def knapsack(weights: Array, values: Array, capacity: int) -> float:
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values):  # noqa: B905
        for room in range(capacity, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)
    return float(best[capacity])


@program(lambda rng, n: (rng.random((n, n)),), 150, 12)
def shortest_paths(d: Array) -> None:
    n = len(d)
    for k in range(n):
        for i in range(n):
            for j in range(n):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


@program(lambda rng, n: (np.log(rng.random((12, 12))), np.log(rng.random((n, 12)))), 5000, 30)
def viterbi(moves: Array, emissions: Array) -> Array:
    steps, states = emissions.shape
    score = emissions[0].copy()
    back = np.zeros((steps, states), np.int64)
    for t in range(1, steps):
        new = np.empty(states)
        for s in range(states):
            options = score + moves[:, s]
            back[t, s] = np.argmax(options)
            new[s] = options[back[t, s]] + emissions[t, s]
        score = new
    path = np.zeros(steps, np.int64)
    path[-1] = np.argmax(score)
    for t in range(steps - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path
