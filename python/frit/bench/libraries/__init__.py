"""The workloads as each library's users would write them.

The module `with_<library>` has `DEVICE`, `to_numpy` and `FORMS`. That maps a workload's kernel to
the ways of writing it, by label. A form takes the inputs as NumPy arrays and moves them into the
library. It returns the call that is timed, which returns only once its work is done, unless
the module has `wait_for_device`.
A module may also have `SAMPLERS`, whose forms return a `sampling.Sampler`.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import frit

Call = Callable[[], Any]
Forms = dict[str, dict[str, Callable[..., Call]]]

# By the names that they are imported under.
LIBRARIES = {
    "frit": "frit",
    "numpy": "NumPy",
    "numexpr": "numexpr",
    "numba": "Numba",
    "jax": "JAX",
    "numpyro": "NumPyro",
    "torch": "PyTorch",
    "cupy": "CuPy",
}
# Kernels and copies that are written by hand for a GPU, and timed as a library is.
HANDWRITTEN = "handwritten"
TITLES = {**LIBRARIES, HANDWRITTEN: "handwritten code"}
# The label of a form that only moves the inputs, and so has no answer to check.
COPY = "copy on the device"


def package_of(library: str) -> str:
    return "frit" if library == HANDWRITTEN else library


def cuda_index() -> int | None:
    """The card on which a peer meets frit, or None if frit runs on the CPU."""
    platform, _, index = os.environ.get("FRIT_DEVICE", "cpu").partition(":")
    if platform not in ("cpu", "cuda"):
        raise RuntimeError(f"it cannot use frit's {platform} device")
    return int(index or 0) if platform == "cuda" else None


def synchronised(forms: Forms, wait: Callable[[], None]) -> Forms:
    """For a library whose calls only queue their work."""

    def prepare(form: Callable[..., Call], **inputs: Any) -> Call:
        queue_work = form(**inputs)
        wait()

        def call() -> Any:
            result = queue_work()
            wait()
            return result

        return call

    return {
        kernel: {label: partial(prepare, form) for label, form in labelled.items()}
        for kernel, labelled in forms.items()
    }


def fresh_import(module: str) -> Call:
    return lambda: subprocess.call([sys.executable, "-c", f"import {module}"])


def frit_form(function: Callable[..., Any], **inputs: Any) -> Call:
    """frit's form that calls `function` on the inputs, in their order."""
    arguments = frit.eval(frit.tree_map(frit.asarray, list(inputs.values())))
    return lambda: frit.eval(function(*arguments))
