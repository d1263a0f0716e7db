"""Residuals and starts from Moré, Garbow and Hillstrom's collection (1981), with the least sum of
squares."""

import numpy as np


def helical_valley(x):
    turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + np.where(x[0] < 0, 0.5, 0)
    return [10 * (x[2] - 10 * turn), 10 * (np.hypot(x[0], x[1]) - 1), x[2]]


def wood(x):
    return [
        10 * (x[1] - x[0] ** 2),
        1 - x[0],
        90**0.5 * (x[3] - x[2] ** 2),
        1 - x[2],
        10**0.5 * (x[1] + x[3] - 2),
        (x[1] - x[3]) / 10**0.5,
    ]


def watson(x):
    powers = (np.arange(1, 30)[:, None] / 29) ** np.arange(6)
    fit = powers[:, :5] @ (np.arange(1, 6) * x[1:]) - (powers @ x) ** 2 - 1
    return np.concatenate([fit, np.stack([x[0], x[1] - x[0] ** 2 - 1])])


def biggs(x):
    t = 0.1 * np.arange(1, 14)
    y = np.exp(-t) - 5 * np.exp(-10 * t) + 3 * np.exp(-4 * t)
    return x[2] * np.exp(-t * x[0]) - x[3] * np.exp(-t * x[1]) + x[5] * np.exp(-t * x[4]) - y


def tridiagonal(x):
    padded = np.pad(x, 1)
    return (3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1


TEN, FIFTHS = np.arange(1, 11), np.arange(1, 21) / 5
MEYER = np.array(
    [
        34780,
        28610,
        23650,
        19630,
        16370,
        13720,
        11540,
        9744,
        8261,
        7030,
        6005,
        5147,
        4427,
        3820,
        3307,
        2872,
    ]
)
PROBLEMS = {
    "rosenbrock": (lambda x: [10 * (x[1] - x[0] ** 2), 1 - x[0]], [-1.2, 1], 0),
    "freudenstein and roth": (
        lambda x: [
            x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1],
            x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1],
        ],
        [0.5, -2],
        48.9843,
    ),
    "powell badly scaled": (
        lambda x: [1e4 * x[0] * x[1] - 1, np.exp(-x[0]) + np.exp(-x[1]) - 1.0001],
        [0, 1],
        0,
    ),
    "brown badly scaled": (lambda x: [x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2], [1, 1], 0),
    "beale": (
        lambda x: [y - x[0] * (1 - x[1] ** i) for i, y in ((1, 1.5), (2, 2.25), (3, 2.625))],
        [1, 1],
        0,
    ),
    "jennrich and sampson": (
        lambda x: 2 + 2 * TEN - np.exp(TEN * x[0]) - np.exp(TEN * x[1]),
        [0.3, 0.4],
        124.363,
    ),
    "helical valley": (helical_valley, [-1, 0, 0], 0),
    "meyer": (
        lambda x: x[0] * np.exp(x[1] / (50 + 5 * np.arange(16) + x[2])) - MEYER,
        [0.02, 4000, 250],
        87.9459,
    ),
    "box": (
        lambda x: (
            np.exp(-TEN / 10 * x[0])
            - np.exp(-TEN / 10 * x[1])
            - x[2] * (np.exp(-TEN / 10) - np.exp(-TEN))
        ),
        [0, 10, 20],
        0,
    ),
    "powell singular": (
        lambda x: [
            x[0] + 10 * x[1],
            5**0.5 * (x[2] - x[3]),
            (x[1] - 2 * x[2]) ** 2,
            10**0.5 * (x[0] - x[3]) ** 2,
        ],
        [3, -1, 0, 1],
        0,
    ),
    "wood": (wood, [-3, -1, -3, -1], 0),
    "brown and dennis": (
        lambda x: (
            (x[0] + FIFTHS * x[1] - np.exp(FIFTHS)) ** 2
            + (x[2] + x[3] * np.sin(FIFTHS) - np.cos(FIFTHS)) ** 2
        ),
        [25, 5, -5, -1],
        85822.3,
    ),
    "biggs": (biggs, [1, 2, 1, 1, 1, 1], 5.65566e-3),
    "watson": (watson, [0] * 6, 2.28768e-3),
    "penalty": (lambda x: np.append(1e-5**0.5 * (x - 1), np.sum(x * x) - 0.25), TEN, 7.08766e-5),
    "trigonometric": (
        lambda x: 10 - np.sum(np.cos(x)) + TEN * (1 - np.cos(x)) - np.sin(x),
        [0.1] * 10,
        2.79507e-5,
    ),
    "broyden tridiagonal": (tridiagonal, [-1] * 10, 0),
    "linear of rank one": (lambda x: TEN * np.sum(TEN[:5] * x) - 1, [1] * 5, 90 / 42),
}
