"""Threads, fork, spawn and exit, while other work is going on."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from processes import output_of

import frit

QUIET_FORK = {"PYTHONWARNINGS": "ignore::DeprecationWarning", "FRIT_NUM_THREADS": "2"}


@frit.jit
def orbit(x):
    return frit.fori_loop(0, 100, lambda _, x: 3.9 * x * (1 - x), x)


@pytest.mark.parametrize("pool_size", [1, 2])
def test_four_threads_call_one_jitted_function(pool_size):
    frit.set_num_threads(pool_size)
    fresh = frit.jit(orbit.__wrapped__)
    starts = [frit.linspace(0.1, 0.01 * i + 0.5, 20_000) for i in range(16)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(fresh, starts))
    for start, result in zip(starts, results, strict=True):
        np.testing.assert_array_equal(result, orbit(start))


def test_a_spawned_process_takes_a_jitted_function_and_returns_its_bits():
    start = frit.linspace(0.1, 0.9, 50_000)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        np.testing.assert_array_equal(processes.submit(orbit, start).result(), orbit(start))


BUSY_THREADS = """
    import itertools, os, threading, time, frit

    frit.set_engine("compiled")

    def compute_for_ever():
        frit.eval(frit.fori_loop(0, 10**15, lambda _, x: 3.9 * x * (1 - x), frit.full(9999, 0.3)))

    def compile_for_ever():
        for length in itertools.count(100):
            frit.eval(frit.sin(frit.arange(length)).sum())

    def multiply_for_ever():
        while True:
            frit.eval(frit.ones((200, 200)) @ frit.ones((200, 200)))

    for work in compute_for_ever, compile_for_ever, multiply_for_ever:
        threading.Thread(target=work, daemon=True).start()
    while frit.stats()["compiles"] + frit.stats()["disk_cache_hits"] < 4:
        time.sleep(0.01)
"""


def test_fork_and_exit_while_threads_compute_compile_and_call_blas():
    forks = """
    for length in range(300_000, 300_005):
        if os.fork() == 0:
            total = (frit.arange(length) // 1).sum() + (frit.eye(50) @ frit.eye(50)).sum()
            os._exit(0 if total == length * (length - 1) // 2 + 50 else 1)
        print(os.wait()[1])
    """
    assert output_of(BUSY_THREADS + forks, **QUIET_FORK) == ["0"] * 5


def test_other_threads_run_during_a_compile(tmp_path):
    program = """
        import sys, threading, frit

        # A thread now gets its turn only when the running one gives the interpreter up.
        sys.setswitchinterval(1000)
        frit.set_engine("compiled")
        pending = frit.tan(frit.special.erfinv(frit.asarray([0.1, 0.2])))
        go, seen = threading.Event(), []
        watch = lambda: (go.wait(), seen.append(frit.stats()["launches"]))
        threading.Thread(target=watch).start()
        go.set()
        frit.eval(pending)
        print(seen)
    """
    assert output_of(program, FRIT_CACHE_DIR=str(tmp_path)) == ["[0]"]


def test_importing_loads_no_driver_and_no_blas():
    loaded = output_of("""
        import numpy
        libraries = lambda: {line.split("/")[-1].strip() for line in open("/proc/self/maps")}
        before = libraries()
        import frit
        print(*(name.lower() for name in libraries() - before if ".so" in name))
    """)
    assert any(name.startswith("_core") for name in loaded)
    assert not [
        name for name in loaded for part in ("cuda", "nvrtc", "opencl", "blas") if part in name
    ]


def test_the_pool_respects_affinity():
    program = """
        import os, numpy
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        before = len(os.listdir("/proc/self/task"))
        import frit
        frit.eval(frit.sqrt(frit.arange(1e7)))
        print(frit.num_threads(), len(os.listdir("/proc/self/task")) - before)
    """
    assert output_of(program, FRIT_NUM_THREADS="", FRIT_ENGINE="compiled") == ["1", "0"]


FIRST_USES = """
    import sys, threading, frit
    from concurrent.futures import ThreadPoolExecutor

    def double(x):
        return 2 * x

    uses = [
        lambda: frit.jit(double)(1.0),
        lambda: frit.grad(double)(1.0),
        lambda: frit.fori_loop(0, 1, lambda _, x: double(x), 1.0),
        lambda: frit.vmap(frit.vectorize(double))(frit.ones(2)).max(),
        lambda: frit.jit(lambda x: x[x > 0].sum())(frit.ones(2)),
        lambda: frit.integrate.quad(lambda x: 4 * x, 0, 1)[0],
    ]
    together = threading.Barrier(len(uses))
    sys.setswitchinterval(1e-5)

    def run(use):
        together.wait()
        return round(float(use()))

    with ThreadPoolExecutor(len(uses)) as pool:
        print(*pool.map(run, uses))
"""


@pytest.mark.parametrize("attempt", range(4))
def test_threads_make_their_first_traces_together(attempt):
    assert output_of(FIRST_USES) == ["2"] * 6
