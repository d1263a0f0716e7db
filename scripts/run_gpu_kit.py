#!/usr/bin/env python3
"""Installs frit in a temporary folder, and checks and times it on the first NVIDIA GPU.

It needs no network. The host needs Python 3.12 with pip, NumPy, SciPy, pytest and Hypothesis, and
CUDA 13. JAX, PyTorch, CuPy and compute-sanitizer are used if they are there.
"""

import argparse
import contextlib
import lzma
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

KIT = Path(__file__).resolve().parent
DEVICE = "cuda:0"
# The most important first: those that wait for a free core may run out of time.
TEST_FILES = ("gpu/test_*.py", "python/devices/test_*.py", "python/ops/test_*.py")
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")
PASSED, SKIPPED, FAILED, OUT_OF_TIME = "passed", "skipped", "FAILED", "OUT OF TIME"
# Kept back from the time allowed, for starting Python and cleaning up.
MARGIN_SECONDS = 10
POLL_SECONDS = 0.05

# The jobs have process groups of their own, which Ctrl-C does not reach.
interrupted = threading.Event()


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    # For a tool that a host may lack: what it prints where it is installed but cannot work.
    excuse: str | None = None


@dataclass(frozen=True)
class Stage:
    """Jobs that run side by side, and share a log."""

    name: str
    # The part of the whole time by which it has to end, so that the later stages get theirs.
    ends_by: float
    jobs: Sequence[Job]
    # Whether the later stages are pointless after its failure.
    is_essential: bool = False


def has_time(deadline: float) -> bool:
    return time.monotonic() < deadline and not interrupted.is_set()


def run_job(job: Job, deadline: float) -> tuple[str, str]:
    """Its verdict and its output."""
    start = time.monotonic()
    if not has_time(deadline):
        return OUT_OF_TIME, "It did not start.\n"
    if not shutil.which(job.command[0]):
        return SKIPPED if job.excuse else FAILED, f"{job.command[0]} is not installed.\n"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            job.command,
            cwd=KIT,
            env={**os.environ, **job.environment},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
        )
        while process.poll() is None and has_time(deadline):
            time.sleep(POLL_SECONDS)
        verdict = {None: OUT_OF_TIME, 0: PASSED}.get(process.returncode, FAILED)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        log.seek(0)
        output = log.read()
        if job.excuse and job.excuse in output:
            verdict = SKIPPED
        print(f"{job.name:48}{verdict:12}{time.monotonic() - start:6.1f} s", flush=True)
        return verdict, output


def run_stages(stages: Sequence[Stage], seconds: float, output: Path) -> bool:
    """Whether every job passed, or was skipped for want of a tool."""
    start = time.monotonic()
    problems: list[str] = []
    skips: list[str] = []
    for stage in stages:
        deadlines = [start + stage.ends_by * seconds] * len(stage.jobs)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            outcomes = list(pool.map(run_job, stage.jobs, deadlines))
        with (output / f"{stage.name}.log").open("w") as log:
            for job, (verdict, text) in zip(stage.jobs, outcomes, strict=True):
                log.write(f"==== {job.name}: {verdict}\n{text}\n")
                if verdict != PASSED:
                    notes = skips if verdict == SKIPPED else problems
                    notes.append(f"{verdict}: {job.name}. See {log.name}")
        if problems and stage.is_essential:
            break
    success = "Everything else passed." if skips else "Everything passed."
    print(*skips, *(problems or [success]), f"{time.monotonic() - start:.0f} s in all.", sep="\n")
    return not problems


def python_job(name: str, *arguments: str | Path, **environment: str) -> Job:
    return Job(name, [sys.executable, "-u", *arguments], environment)


def random_programs(folder: Path, count: int) -> Job:
    """The C++ tests that compare the GPU's bits with the reference engine's."""
    # A C++ program does not look in Python's packages for its libraries.
    wheels = [str(path) for root in sys.path for path in Path(root).glob("nvidia/cu13/lib")]
    search = os.pathsep.join(filter(None, [*wheels, os.environ.get("LD_LIBRARY_PATH")]))
    blas = folder / "packages" / "scipy_openblas32" / "lib" / "libscipy_openblas.so"
    settings = {"LD_LIBRARY_PATH": search, "FRIT_BLAS": str(blas), "FRIT_FUZZ_COUNT": str(count)}
    command = [str(folder / "frit_tests"), "--gtest_filter=GpuBits.*:GpuRun.*"]
    return Job("random programs", command, settings)


def pytest_job(file: Path) -> Job:
    options = ("-p", "no:cacheprovider", "--tb=short", "-q", "-rfEs")
    return python_job(str(file.relative_to(KIT)), "-m", "pytest", *options, file)


def test_jobs(folder: Path, is_small: bool) -> list[Job]:
    files = [file for pattern in TEST_FILES for file in sorted((KIT / "tests").glob(pattern))]
    return [random_programs(folder, 10 if is_small else 200), *map(pytest_job, files)]


def sanitized(tool: str, job: Job) -> Job:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin", "compute-sanitizer")
    program = shutil.which(toolkit.name) or str(toolkit)
    # Some calls are meant to fail, such as a request for more memory than there is.
    options = ("--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no")
    command = [program, *options, *job.command]
    return Job(f"{tool}: {job.name}", command, job.environment, excuse="Device not supported")


def sanitizer_jobs(folder: Path) -> list[Job]:
    kernels = [sanitized(tool, random_programs(folder, 10)) for tool in SANITIZER_TOOLS]
    libraries = pytest_job(KIT / "tests" / "gpu" / "test_gpu_linalg.py")
    return [*kernels, sanitized("memcheck", libraries)]


def kit_stages(folder: Path, output: Path, is_small: bool) -> list[Stage]:
    program = folder / "frit_tests"
    program.write_bytes(lzma.decompress((KIT / "frit_tests.xz").read_bytes()))
    program.chmod(0o700)
    install = ("-m", "pip", "install", "--no-index", "--no-deps", "--target", folder / "packages")
    wheels = sorted((KIT / "wheels").glob("*.whl"))
    find = python_job("find the GPU", "-c", f"import frit; print(frit.device('{DEVICE}').name)")
    doctor = ("--device", "cpu", "--device", DEVICE)
    bench = (
        *("-m", "frit", "bench", "--device", DEVICE),
        *("--json", str(output / "bench.json")),
        *(("--turns", "1", "--scale", "0.0005") if is_small else ("--turns", "3")),
    )
    return [
        Stage("install", 0.1, [python_job("install", *install, *wheels)], is_essential=True),
        Stage("gpu", 0.15, [find], is_essential=True),
        Stage("doctor", 0.2, [python_job("frit doctor", "-m", "frit", "doctor", *doctor)]),
        Stage("tests", 0.4, test_jobs(folder, is_small)),
        # The sanitizer works only with NVIDIA's own driver.
        *([] if is_small else [Stage("sanitizer", 0.5, sanitizer_jobs(folder))]),
        Stage("bench", 1, [python_job("frit bench", *bench)]),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=Path("gpu-results"), help="the folder for the logs")
    add("--minutes", type=float, default=8, help="the time allowed in all (default: 8)")
    add("--stand-in", type=Path, metavar="FOLDER", help="rehearse at small sizes, without a GPU")
    arguments = parser.parse_args()
    output = arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    with tempfile.TemporaryDirectory(prefix="frit-kit-") as name:
        folder = Path(name)
        paths = filter(None, [str(folder / "packages"), os.environ.get("PYTHONPATH")])
        os.environ.update(
            PYTHONPATH=os.pathsep.join(paths),
            FRIT_CACHE_DIR=str(folder / "cache"),
            FRIT_TEST_DEVICE=DEVICE,
            # Otherwise each process that imports JAX takes three quarters of the GPU's memory.
            XLA_PYTHON_CLIENT_PREALLOCATE="false",
        )
        if arguments.stand_in:
            stand_in = str(arguments.stand_in.resolve())
            os.environ.update(FRIT_STAND_IN=stand_in, FRIT_CUDA_PATH=stand_in)
        stages = kit_stages(folder, output, is_small=bool(arguments.stand_in))
        return 0 if run_stages(stages, 60 * arguments.minutes - MARGIN_SECONDS, output) else 1


if __name__ == "__main__":
    sys.exit(main())
