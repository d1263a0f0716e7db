"""The process in which one library runs one workload. It serves the calls of a `Process`."""

import gc
import importlib
import os
import pickle
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import frit
from frit.bench import gpu_operations, programs, survey
from frit.bench.inputs import Inputs
from frit.bench.libraries import package_of, synchronised

# Calls that are quicker than this are timed in batches, which hides the clock's own cost.
SAMPLE_SECONDS = 1e-3
# Idle threads spin for up to a few tenths of a second, which would slow the next library's turn.
SETTLE_SECONDS = 0.5
SETTLE_STEP_SECONDS = 0.01

Answer = list[Any]


def memory_status(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(found[1]) if found else 0


def reset_peak_memory() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True


def wait_until_idle() -> None:
    for _ in range(round(SETTLE_SECONDS / SETTLE_STEP_SECONDS)):
        before = time.process_time()
        time.sleep(SETTLE_STEP_SECONDS)
        if time.process_time() - before < SETTLE_STEP_SECONDS / 10:
            return


class Worker:
    def __init__(self, library: str) -> None:
        self.library = library
        self.module = importlib.import_module(f"frit.bench.libraries.with_{library}")
        self.forms = self.module.FORMS | programs.forms(library) | survey.forms(library)
        self.forms |= gpu_operations.forms(library)
        if wait := getattr(self.module, "wait_for_device", None):
            self.forms = synchronised(self.forms, wait)
        self.samplers = getattr(self.module, "SAMPLERS", {})
        self.peak_bytes: int | None = None
        self.result: Any = None
        self.call_seconds = float("inf")

    def describe(self) -> tuple[str, str, dict[str, list[str]]]:
        """The version, the device, and the labels of each kernel's forms."""
        labels = {kernel: list(forms) for kernel, forms in (self.forms | self.samplers).items()}
        return str(sys.modules[package_of(self.library)].__version__), self.module.DEVICE, labels

    def start(self, kernel: str, label: str, inputs: Inputs) -> float:
        """Takes the inputs in, and returns the seconds of the first call."""
        self.form, self.inputs = self.forms[kernel][label], inputs
        self.baseline_bytes = memory_status("VmRSS")
        if reset_peak_memory():
            self.peak_bytes = 0
        self.call = self.form(**inputs)
        self.sample(1)
        self.finish_turn()
        return self.call_seconds

    def take_turn(self, seconds: float) -> list[float]:
        """Samples of the time for one call: at least one, and for about `seconds` in all."""
        reset_peak_memory()
        # The other libraries' turns have emptied the caches and put the threads to sleep.
        if self.call_seconds < seconds:
            self.sample(1)
        samples: list[float] = []
        end = time.perf_counter() + seconds
        while not samples or time.perf_counter() < end:
            samples.append(self.sample(max(1, int(SAMPLE_SECONDS / self.call_seconds))))
        self.finish_turn()
        return samples

    def start_sampler(self, kernel: str, label: str, inputs: Inputs) -> float:
        """Takes the inputs in, and returns the seconds until the first step has been taken."""
        self.call, self.run_sampler = self.samplers[kernel][label](**inputs)
        self.sample(1)
        self.finish_turn()
        return self.call_seconds

    def peak_memory(self) -> int | None:
        return self.peak_bytes

    def count_launches(self) -> int:
        """Of frit's kernels, in one more call."""
        before = frit.stats()["launches"]
        self.sample(1)
        return frit.stats()["launches"] - before

    def last_answer(self) -> Answer:
        return self.to_answer(self.result)

    def variant_answer(self, changes: Inputs) -> Answer:
        return self.to_answer(self.form(**{**self.inputs, **changes})())

    def stacked_answers(self, count: int) -> Answer:
        answers = [self.to_answer(self.call()) for _ in range(count)]
        return [np.stack(arrays) for arrays in zip(*answers, strict=True)]

    def sample(self, calls: int) -> float:
        call = self.call
        self.result = None
        gc.disable()
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        self.result = call()
        self.call_seconds = (time.perf_counter() - start) / calls
        gc.enable()
        return self.call_seconds

    def finish_turn(self) -> None:
        if self.peak_bytes is not None:
            self.peak_bytes = max(self.peak_bytes, memory_status("VmHWM") - self.baseline_bytes)
        wait_until_idle()

    def to_answer(self, result: Any) -> Answer:
        if isinstance(result, tuple):
            return [array for part in result for array in self.to_answer(part)]
        return [self.module.to_numpy(result)]


def main() -> None:
    # Whatever a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    worker = Worker(sys.argv[1])
    while requests.peek(1):
        method, arguments = pickle.load(requests)
        pickle.dump(getattr(worker, method)(*arguments), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    main()
