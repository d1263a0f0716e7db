"""Measures how frit's times change with one thread, with AVX2 and at ten times the size.

The settings take turns in one process, so that a drift in the machine's speed reaches them all.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import frit
from frit.bench.libraries import Call
from frit.bench.worker import Worker
from frit.bench.workload import Workload
from frit.bench.workloads import select

SURVEY = ("black-scholes", "distances", "nbody", "softmax", "stencil")
NAMES = ("logistic", "selu", "normal", "mandelbrot", "lorenz", "lyapunov", "heat")
TURNS = 9
THREADS, VECTOR_BYTES = frit.num_threads(), frit.vector_bytes()


def seconds(call: Call, threads: int = THREADS, vector_bytes: int = VECTOR_BYTES) -> float:
    frit.set_num_threads(threads)
    frit.set_vector_bytes(vector_bytes)
    call()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def ratios(workload: Workload) -> list[float]:
    form = next(iter(Worker("frit").forms[workload.kernel].values()))
    usual, large = (form(**workload.inputs(scale)) for scale in (1, 10))

    def turn() -> list[float]:
        base = seconds(usual)
        changed = seconds(usual, threads=1), seconds(usual, vector_bytes=32), seconds(large)
        return [each / base for each in changed]

    return [statistics.median(each) for each in zip(*(turn() for _ in range(TURNS)), strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, required=True, help="the file for the ratios")
    file = parser.parse_args().json
    frit.set_engine("compiled")
    chosen = select([*NAMES, *(f"survey-{name}-32" for name in SURVEY)])
    file.write_text(json.dumps({workload.name: ratios(workload) for workload in chosen}))
