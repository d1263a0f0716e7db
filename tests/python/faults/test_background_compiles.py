"""Long compiles run beside the calls, and survive `fork`, exit and Ctrl-C."""

import textwrap

import numpy as np
import pytest
from processes import run, words_of

import frit

# LLVM needs about a second for `tangle`, and the reference engine a millisecond.
PRELUDE = """
import os, random, signal, sys, threading, time
import numpy as np, frit

choices = random.Random(0).choices([frit.sin, frit.tanh, frit.arctan], k=150)

def tangle(x):
    for function in choices:
        x = function(x - x.mean())
    return x

def threads():
    return len(os.listdir("/proc/self/task"))

def launches(function):
    before = frit.stats()["launches"]
    assert np.array_equal(np.asarray(function(x)), expected)
    return frit.stats()["launches"] - before

def start_compile():
    while threads() == idle:
        launches(jitted)

x = frit.asarray(np.linspace(0, 1, 2100))
engine = frit.engine()
frit.set_engine("reference")
expected = np.asarray(tangle(x))
uncompiled = launches(frit.jit(tangle))
frit.set_engine(engine)
jitted, idle = frit.jit(tangle), threads()
"""


@pytest.fixture
def run_program(tmp_path):
    def in_new_process(program, engine="auto"):
        return run(
            PRELUDE + textwrap.dedent(program),
            FRIT_ENGINE=engine,
            FRIT_NUM_THREADS="1",
            FRIT_CACHE_DIR=str(tmp_path),
            PYTHONWARNINGS="ignore::DeprecationWarning",
        )

    return in_new_process


@pytest.mark.parametrize("function", ["jitted", "tangle"])
def test_calls_go_on_during_a_compile_and_then_use_its_code(run_program, function):
    program = f"""
        jitted = {function}
        start_compile()
        print(launches(jitted) == uncompiled, threads() - idle)
        frit.wait_for_compiles()
        print(launches(jitted) < uncompiled, frit.stats()["compiles"])
    """
    assert words_of(run_program(program)) == ["True", "1", "True", "1"]


def test_two_short_calls_start_no_long_compile(run_program):
    program = """
        small = frit.asarray(np.ones(20))
        jitted(small), jitted(small)
        frit.wait_for_compiles()
        print(frit.stats()["compiles"])
    """
    assert words_of(run_program(program)) == ["0"]


def test_timeit_measures_the_compiled_code(run_program):
    program = """
        counts = []
        frit.timeit(lambda: counts.append(launches(jitted)))
        print(max(counts) < uncompiled)
    """
    assert words_of(run_program(program)) == ["True"]


def test_parent_and_child_both_finish_a_compile_that_a_fork_met(run_program):
    program = """
        start_compile()
        child = os.fork()
        os.environ["FRIT_CACHE_DIR"] += f"/{child}"
        while launches(jitted) == uncompiled:
            frit.wait_for_compiles()
        if child == 0:
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert words_of(run_program(program)) == ["3"]


def test_forks_all_through_a_compile(run_program):
    program = """
        start_compile()
        statuses = set()
        for length in range(100, 110):
            if os.fork() == 0:
                frit.set_engine("compiled")
                os._exit(int(frit.arange(length).sum()) - length * (length - 1) // 2)
            statuses.add(os.wait()[1])
            time.sleep(0.05)
        print(*statuses)
    """
    assert words_of(run_program(program)) == ["0"]


def test_exit_does_not_wait_for_the_code(run_program, tmp_path):
    finished = run_program("start_compile(); sys.exit(7)")
    assert (finished.returncode, finished.stderr) == (7, "")
    assert not list(tmp_path.glob("kernels/*"))


@pytest.mark.parametrize("wait", ["jitted(x)", "frit.explain(jitted, x)"])
def test_ctrl_c_ends_the_wait_for_a_compile_which_delays_no_other(run_program, wait):
    program = f"""
        def stop_if_compiling(*_):
            if threads() > idle:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, stop_if_compiling)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            {wait}
        except KeyboardInterrupt:
            print(int(frit.arange(1000).sum()), frit.stats()["compiles"])
        print(launches(jitted) < uncompiled, frit.stats()["compiles"])
    """
    assert words_of(run_program(program, "compiled")) == ["499500", "1", "True", "2"]


def test_a_long_run_moves_to_compiled_code_and_updates_its_arguments_once():
    frit.set_engine("auto")
    steps = 200_000_000  # Minutes in the reference engine.

    @frit.jit
    def update(x, limit):
        x[3] += 1
        x[5] += frit.while_loop(lambda count: count < limit, lambda count: count + 1, x[0])
        x += 1

    x = frit.asarray(np.zeros(50_000, np.int64))
    before = frit.stats()["launches"]
    update(x, steps)
    assert x[:7].tolist() == [1, 1, 1, 2, 1, steps + 1, 1]
    assert frit.stats()["launches"] - before < steps


def test_short_loops_of_unknown_length_compile_nothing():
    frit.set_engine("auto")
    before = frit.stats()["compiles"]
    for length in range(1, 20):
        halved = frit.while_loop(lambda x: x.max() > 1, lambda x: x / 2, frit.full(length, 8.0))
        assert halved.tolist() == [1] * length
    frit.wait_for_compiles()
    assert frit.stats()["compiles"] == before
