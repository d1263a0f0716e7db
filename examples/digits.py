"""Trains a small convolutional network on the handwritten digits that come with scikit-learn.

They are Alpaydin and Kaynak's, from the UCI Machine Learning Repository.
"""

import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import frit
from frit import nn, optimize
from frit.random import default_rng

Weights = dict[str, frit.Array]
SHAPES = {"first": (16, 1, 3, 3), "second": (32, 16, 3, 3), "last": (10, 32 * 2 * 2)}
ADAM = optimize.adam(0.01)


def scores(weights: Weights, images: frit.Array) -> frit.Array:
    x = nn.max_pool(nn.relu(nn.conv(images, weights["first"], padding=1)), 2)
    x = nn.max_pool(nn.relu(nn.conv(x, weights["second"], padding=1)), 2)
    return x.reshape(len(x), -1) @ weights["last"].T


def loss(weights: Weights, images: frit.Array, labels: frit.Array) -> frit.Array:
    return -nn.log_softmax(scores(weights, images))[frit.arange(len(labels)), labels].mean()


@frit.jit
def train(weights: Weights, state: Any, images: frit.Array, labels: frit.Array) -> Any:
    changes, state = ADAM.update(frit.grad(loss)(weights, images, labels), state)
    return optimize.apply_updates(weights, changes), state


def main(picture: Path = Path("out/digits.png")) -> int:
    digits, rng = load_digits(), default_rng(0)
    images, labels = (
        frit.asarray(digits.images[:, None] / 16, frit.float32),
        frit.asarray(digits.target),
    )
    weights = {
        name: 0.1 * rng.standard_normal(shape, frit.float32) for name, shape in SHAPES.items()
    }
    state = ADAM.init(weights)
    for _ in range(400):
        batch = rng.integers(0, 1400, 64)
        weights, state = train(weights, state, images[batch], labels[batch])
    guesses = scores(weights, images[1400:]).argmax(1)
    accuracy = frit.mean(guesses == labels[1400:])
    print(f"{accuracy:.1%} of {len(guesses)} unseen digits are read rightly")

    figure = Figure(figsize=(8, 3.4), layout="constrained")
    for i, axes in enumerate(figure.subplots(3, 10).flat):
        axes.imshow(images[1400 + i, 0], cmap="gray_r")
        axes.set(title=f"{guesses[i]}", xticks=[], yticks=[])
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture)
    return 0 if accuracy > 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
