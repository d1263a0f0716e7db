"""The process exits with its own status, wherever in frit its daemon threads are."""

import pytest
from processes import run

PROGRAM = """
    import itertools, sys, threading, time, frit

    frit.set_num_threads(2)
    exec(sys.argv[1])
    started = threading.Semaphore(0)

    def work(function):
        started.release()
        for number in itertools.count(100):
            function(number)

    for function in WORK:
        threading.Thread(target=work, args=[function], daemon=True).start()
        started.acquire()
    time.sleep(0.2)
    print("done")
    sys.exit(7)
"""

IN_PYTHON = """
def slow(x):
    time.sleep(0.001)
    return 2 * x

class Slow:
    def __array__(self, dtype=None, copy=None):
        return frit.ones(2).__array__() * slow(1)

WORK = [
    lambda _: frit.jit(slow)(1.0),
    lambda _: frit.grad(slow)(1.0),
    lambda _: frit.vmap(frit.jit(slow))(frit.ones(3)),
    lambda _: frit.fori_loop(0, 3, lambda _, x: slow(x), 1.0),
    lambda _: frit.add(1, Slow()),
]
"""
COMPUTING = """
frit.set_engine("compiled")
WORK = [
    lambda _: frit.eval(frit.fori_loop(0, 10**15, lambda _, x: frit.sin(x), frit.ones(9999))),
    lambda length: frit.eval(frit.sin(frit.arange(length)).sum()),
    lambda _: frit.eval(frit.ones((600, 600)) @ frit.ones((600, 600))),
]
"""
FACTORING = """
matrix = frit.eval(frit.random.normal(frit.random.key(0), (2500, 2500)))
WORK = [lambda _: frit.eval(frit.linalg.svd(matrix))]
"""
SAMPLING = """
from frit import distributions, infer

def model():
    infer.sample("x", distributions.Normal(frit.zeros(50), 1.0))

WORK = [lambda seed: infer.nuts(model, key=frit.random.key(seed), draws=10_000, progress=False)]
"""


@pytest.mark.parametrize(
    "work",
    [IN_PYTHON, COMPUTING, FACTORING, SAMPLING],
    ids=["in Python", "computing", "factoring", "sampling"],
)
def test_exit_beside_daemon_threads(work):
    finished = run(PROGRAM, work)
    assert (finished.returncode, finished.stdout, finished.stderr) == (7, "done\n", "")
