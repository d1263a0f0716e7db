"""Kernels, copies and choices of device that are written by hand, on frit's GPU runtime."""

from functools import partial
from typing import Any

import frit
from frit.bench.inputs import STEPS
from frit.bench.libraries import COPY, Call, Forms, with_frit

DEVICE = with_frit.DEVICE
to_numpy = with_frit.to_numpy

BLOCK = 256
LOGISTIC = """
KERNEL void orbit(GLOBAL const float* a, GLOBAL const float* start, GLOBAL float* end, long size) {
  long i = THREAD;
  if (i >= size) return;
  float rate = a[i], x = start[i];
  for (int step = 0; step < STEPS; ++step) x = rate * x * (1 - x);
  end[i] = x;
}
"""
WORDS = {
    "cuda": {
        "KERNEL": "__global__",
        "GLOBAL": "",
        "THREAD": f"blockIdx.x * {BLOCK}L + threadIdx.x",
    },
    "opencl": {"KERNEL": "__kernel", "GLOBAL": "__global", "THREAD": "get_global_id(0)"},
}


def kernel(source: str, name: str) -> frit.RawKernel:
    words = WORDS[frit.device(DEVICE).platform] | {"STEPS": str(STEPS)}
    definitions = "".join(f"#define {word} {meaning}\n" for word, meaning in words.items())
    return frit.RawKernel(definitions + source, name, DEVICE)


def logistic(a: Any, x: Any) -> Call:
    a, start, end = frit.eval(frit.asarray(a), frit.asarray(x), frit.asarray(x))
    orbit = kernel(LOGISTIC, "orbit")

    def call() -> Any:
        orbit(a, start, end, a.size, grid=-(-a.size // BLOCK), block=BLOCK)
        return end.block_until_ready()

    return call


def copy(x: Any) -> Call:
    x = frit.asarray(x)
    touch = kernel("KERNEL void touch(GLOBAL float* x) {}", "touch")

    def call() -> Any:
        # The driver copies a shared buffer before a kernel may write to it.
        duplicate = x.copy()
        touch(duplicate, grid=1, block=1)
        return duplicate.block_until_ready()

    return call


FORMS: Forms = {
    "logistic": {"kernel by hand": logistic},
    "selu": {COPY: copy},
    "grad_loop_auto": {
        "staying": with_frit.grad_loop,
        "through the CPU": partial(with_frit.grad_loop, device="cpu"),
    },
}
