from functools import partial
from typing import Any

import numpy as np
import torch

from frit.bench.inputs import LEARNING_RATE, STEPS
from frit.bench.libraries import Call, Forms, cuda_index, fresh_import

CARD = cuda_index()
DEVICE = "cpu" if CARD is None else f"cuda:{CARD}"
if CARD is not None:
    torch.cuda.set_device(CARD)
    torch.set_default_device(DEVICE)
    torch.set_float32_matmul_precision("highest")
torch.manual_seed(0)


def to_numpy(x: Any) -> Any:
    return x.cpu().numpy() if isinstance(x, torch.Tensor) else np.asarray(x)


def logistic_plain(a: Any, x: Any) -> Call:
    a, start = torch.tensor(a), torch.tensor(x)

    def orbit() -> Any:
        x = start
        for _ in range(STEPS):
            x = a * x * (1 - x)
        return x

    return orbit


def logistic_in_place(a: Any, x: Any) -> Call:
    a, start = torch.tensor(a), torch.tensor(x)

    def orbit() -> Any:
        x = start.clone()
        for _ in range(STEPS):
            x *= 1 - x
            x *= a
        return x

    return orbit


def bifurcation(a: Any, x: Any, bins: tuple[int, int]) -> Call:
    points = torch.tensor(np.stack([a, x], axis=1))

    def count() -> Any:
        counts, edges = torch.histogramdd(points, bins=list(bins))
        return counts, *edges

    return count


def grad_loop(returns: Any) -> Call:
    returns = torch.tensor(returns)

    def climb() -> Any:
        x = torch.zeros(())
        for _ in range(STEPS):
            x.requires_grad_()
            (slope,) = torch.autograd.grad(((x - returns) ** 2).mean(), x)
            x = x.detach() + LEARNING_RATE * slope
        return x

    return climb


def selu(x: Any) -> Call:
    x = torch.tensor(x)
    # The operator behind torch.selu, with this workload's two constants.
    return lambda: torch.ops.aten.elu.default(x, 1.67, 1.05)


def uniform(shape: tuple[int, ...], parameters: tuple[float, float]) -> Call:
    return partial(torch.empty(shape).uniform_, *parameters)


def normal(shape: tuple[int, ...], parameters: tuple[float, float]) -> Call:
    return partial(torch.empty(shape).normal_, *parameters)


def truncated_normal(shape: tuple[int, ...], parameters: tuple[float, float]) -> Call:
    mean, deviation = parameters
    bounds = mean - 2 * deviation, mean + 2 * deviation
    return partial(torch.nn.init.trunc_normal_, torch.empty(shape), mean, deviation, *bounds)


def multinomial(trials: int, weights: Any) -> Call:
    return partial(torch.distributions.Multinomial(trials, torch.tensor(weights)).sample)


def matmul(x: Any, y: Any) -> Call:
    x, y = torch.tensor(x), torch.tensor(y)

    def call() -> Any:
        z = x @ y
        z /= z.sum()
        return z

    return call


def gram(x: Any) -> Call:
    x = torch.tensor(x)
    return lambda: (x @ x.T).mean()


def svd(x: Any) -> Call:
    return partial(torch.linalg.svd, torch.tensor(x))


def tiny(a: Any) -> Call:
    a = torch.tensor(a)
    return lambda: float((a * 2 + 1).sum())


FORMS: Forms = {
    "logistic_plain": {"": logistic_plain},
    "logistic_in_place": {"": logistic_in_place},
    "bifurcation": {"": bifurcation},
    "grad_loop": {"": grad_loop},
    "selu": {"built in": selu},
    "uniform": {"": uniform},
    "normal": {"": normal},
    "truncated_normal": {"": truncated_normal},
    "multinomial": {"": multinomial},
    "matmul": {"": matmul},
    "gram": {"": gram},
    "svd": {"": svd},
    "tiny": {"": tiny},
    "import": {"": partial(fresh_import, "torch")},
}
if CARD is not None:
    del FORMS["bifurcation"]  # histogramdd is for the CPU only.
    FORMS["logistic"] = {"Python loop": logistic_plain}
    wait_for_device = torch.cuda.synchronize
