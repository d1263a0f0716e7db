"""The layers of neural networks, with PyTorch's layout: (batch, channels, 1 to 3 axes of space)."""

from frit._core._nn import (
    avg_pool,
    conv,
    gelu,
    log_softmax,
    max_pool,
    one_hot,
    relu,
    selu,
    silu,
    softmax,
)
from frit._core.special import expit as sigmoid, softplus

__all__ = [
    "avg_pool",
    "conv",
    "gelu",
    "log_softmax",
    "max_pool",
    "one_hot",
    "relu",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
]
