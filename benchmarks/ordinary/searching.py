"""Sorting in place, searching, and walks through graphs."""

import numpy as np

from benchmarks.ordinary.program import Array, program


def graph(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    starts = np.concatenate([[0], np.cumsum(rng.integers(1, 8, n))])
    return starts, rng.integers(0, n, starts[-1])


@program(lambda rng, n: (rng.random(n),), 3000, 40)
def insertion_sort(x: Array) -> None:
    for i in range(1, len(x)):
        key, j = x[i], i - 1
        while j >= 0 and x[j] > key:
            x[j + 1] = x[j]
            j -= 1
        x[j + 1] = key


def sift_down(x: Array, root: int, end: int) -> None:
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and x[child] < x[child + 1]:
            child += 1
        if x[root] >= x[child]:
            break
        x[root], x[child] = x[child], x[root]
        root = child


@program(lambda rng, n: (rng.random(n),), 30_000, 40)
def heap_sort(x: Array) -> None:
    for start in range(len(x) // 2 - 1, -1, -1):
        sift_down(x, start, len(x))
    for end in range(len(x) - 1, 0, -1):
        x[0], x[end] = x[end], x[0]
        sift_down(x, 0, end)


@program(lambda rng, n: (np.sort(rng.random(n)), rng.random(n)), 50_000, 40)
def bisect_each(table: Array, queries: Array) -> Array:
    out = np.empty(len(queries), np.int64)
    for k, query in enumerate(queries):
        low, high = 0, len(table)
        while low < high:
            middle = (low + high) // 2
            if table[middle] < query:
                low = middle + 1
            else:
                high = middle
        out[k] = low
    return out


@program(graph, 100_000, 50)
def breadth_first(starts: Array, neighbours: Array) -> Array:
    n = len(starts) - 1
    depth, queue = np.full(n, -1), np.zeros(n, np.int64)
    depth[0] = 0
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for k in range(starts[node], starts[node + 1]):
            other = neighbours[k]
            if depth[other] < 0:
                depth[other] = depth[node] + 1
                queue[tail] = other
                tail += 1
    return depth


def find_root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@program(lambda rng, n: (rng.integers(0, n, (n, 2)),), 100_000, 50)
def count_components(edges: Array) -> int:
    parent = np.arange(len(edges))
    count = len(parent)
    for k in range(len(edges)):
        a, b = find_root(parent, edges[k, 0]), find_root(parent, edges[k, 1])
        if a != b:
            parent[a] = b
            count -= 1
    return count


@program(lambda _, n: (np.ones(n, np.bool_),), 2_000_000, 1500)
def sieve(is_prime: Array) -> int:
    n = len(is_prime)
    is_prime[:2] = False
    for i in range(2, int(n**0.5) + 1):
        if is_prime[i]:
            for j in range(i * i, n, i):
                is_prime[j] = False
    return int(is_prime.sum())
