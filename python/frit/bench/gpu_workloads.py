"""What is timed on a device other than the CPU, and frit's targets there."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from frit.bench import gpu_operations, inputs
from frit.bench.libraries import HANDWRITTEN
from frit.bench.workload import Target, Workload
from frit.bench.workloads import WORKLOADS, select

PEERS = ("jax", "torch", "cupy")

TARGETS = {
    "logistic": (Target(HANDWRITTEN, 0.9), Target("jax", 20)),
    "grad-loop": (Target("jax", 10),),
    **dict.fromkeys(
        ["bifurcation", "selu", "uniform", "normal", "truncated-normal"], (Target("jax", 1),)
    ),
    **dict.fromkeys(["matmul", "gram"], (Target("torch", 0.95),)),
}
ONE_LAUNCH = ("logistic", "grad-loop")

_ON_CPU = {each.name: each for each in WORKLOADS}
EXTRA_WORKLOADS = [
    replace(
        _ON_CPU["grad-loop"],
        name="grad-loop-auto",
        description='grad-loop with device="auto", beside each of the two choices',
        kernel="grad_loop_auto",
        # The faster choice, with room for noise.
        targets=(Target(HANDWRITTEN, 0.8),),
    ),
    replace(
        _ON_CPU["selu"],
        name="selu-large",
        description="the SELU activation of 2^28 values, beside a copy of them",
        inputs=partial(inputs.selu, 2**28),
        targets=(Target(HANDWRITTEN, 1 / 1.15),),
        with_peers=False,
    ),
]
GPU_WORKLOADS = [
    *(
        replace(
            each,
            targets=TARGETS.get(each.name, ()),
            limits_memory=False,
            launches=1 if each.name in ONE_LAUNCH else None,
        )
        for each in WORKLOADS
    ),
    *EXTRA_WORKLOADS,
    *gpu_operations.WORKLOADS,
]
# A run that is cut short has at least timed these.
FIRST = ("logistic", "grad-loop", "selu-large", "matmul", "sort", "cumsum", "softmax", "argmax")


def select_for_gpu(patterns: Sequence[str]) -> list[Workload]:
    """With no pattern, those that have a target on a GPU, the most important first."""
    if patterns:
        return select(patterns, GPU_WORKLOADS)
    by_name = {each.name: each for each in GPU_WORKLOADS if each.targets}
    return [by_name[name] for name in dict.fromkeys([*FIRST, *by_name])]
