"""Ctrl-C stops endless work soon, and leaves every array as it was."""

import contextlib
import faulthandler
import operator
import os
import signal
import threading
import time

import numpy as np
import pytest
from processes import TIMEOUT_SECONDS

import frit

ENDLESS = 10**15
THREADS = 2


@contextlib.contextmanager
def sigint_handled_by(handler, after_cpu_seconds=0.12):
    """Sends SIGINT once the block is well under way. Yields a list for the CPU time of that."""
    sent_at, has_ended = [], threading.Event()
    due = time.process_time() + after_cpu_seconds

    def send():
        while not has_ended.wait(0.005):
            if time.process_time() > due:
                sent_at.append(time.process_time())
                os.kill(os.getpid(), signal.SIGINT)
                return

    before = signal.signal(signal.SIGINT, handler)
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True, file=2)
    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent_at
    finally:
        has_ended.set()
        sender.join()
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGINT, before)


def interrupt(work):
    frit.set_num_threads(THREADS)
    with sigint_handled_by(signal.default_int_handler) as sent_at, pytest.raises(KeyboardInterrupt):
        frit.eval(work())
    # CPU time, so that a busy machine cannot fail the test.
    assert time.process_time() - sent_at[0] < 0.5 * THREADS


def forever(step):
    return lambda x: frit.fori_loop(0, ENDLESS, lambda _, x: step(x), x)


def logistic(x):
    return 3.9 * x * (1 - x)


def only_the_last_element_goes_on(x):
    return frit.vmap(lambda x: frit.while_loop(lambda x: x >= 0.9, lambda x: x + 1e-30, x))(x)


def short_open_loops(x):
    def halve(x):
        return frit.while_loop(lambda x: x > 1, lambda x: x / 2, 3 * x)

    return forever(halve)(x[0])


# The length of the argument, and what never ends.
ENDLESS_WORK = {
    "lane-wise loop": (100_000, forever(logistic)),
    "one lane, on another thread": (100_000, only_the_last_element_goes_on),
    "open loops in a loop": (1, short_open_loops),
    "one-function loop": (500, forever(lambda x: x - 0.1 * x.mean())),
    "kernels at each step": (1_000_000, forever(lambda x: (x + frit.roll(x, 1)) / 2)),
    "library calls": (10_000, lambda x: forever(lambda m: frit.tanh(m @ m))(x.reshape(100, 100))),
    "a batch of factorisations": (
        1600,
        lambda x: frit.linalg.svdvals(frit.broadcast_to(x.reshape(40, 40), (10**6, 40, 40))),
    ),
    "small loops, each a task": (
        4000,
        lambda x: frit.vmap(forever(lambda x: x - 0.1 * x.mean()))(x.reshape(8, 500)),
    ),
    "fused sum": (1, lambda x: frit.broadcast_to(x, (ENDLESS,)).dot(frit.ones(ENDLESS))),
    "sum over rows": (1001, lambda x: frit.broadcast_to(x, (10**12, 1001)).sum()),
    "sums of columns": (64, lambda x: frit.broadcast_to(x, (10**12, 64)).max(axis=0)),
}


@pytest.mark.parametrize("name", ENDLESS_WORK)
def test_endless_work_stops(name, engine):
    length, work = ENDLESS_WORK[name]
    values = np.linspace(0.1, 0.9, length)
    x = frit.asarray(values)
    interrupt(lambda: frit.jit(work)(x))
    np.testing.assert_array_equal(x + 1, values + 1)


def test_a_sum_of_draws_that_are_never_stored_stops():
    frit.set_engine("compiled")
    interrupt(lambda: frit.random.normal(frit.random.key(0), (ENDLESS,)).sum())


@pytest.mark.parametrize("name", ["lane-wise loop", "kernels at each step"])
def test_an_array_that_was_being_updated_in_place_keeps_its_values(name, engine):
    length, work = ENDLESS_WORK[name]
    values = np.linspace(0.1, 0.9, length)
    x, y = frit.asarray(values), frit.asarray(values)

    @frit.jit
    def update(x, y):
        y[3] = 7
        y += 1
        x[...] = work(x * y)

    interrupt(lambda: update(x, y))
    np.testing.assert_array_equal(x, values)
    np.testing.assert_array_equal(y, values)


PLAIN_STEPS = {
    "operator": lambda x: operator.iadd(x, 1),
    "through a view": lambda x: operator.iadd(x[::-1], 1),
    "out": lambda x: frit.add(x, 1, out=x),
    "assignment": lambda x: operator.setitem(x, frit.arange(x.size), x + 1),
    "jitted": frit.jit(lambda x: operator.iadd(x, 1)),
}


@pytest.mark.parametrize("name", PLAIN_STEPS)
def test_a_python_loop_stops_between_two_updates(name, engine):
    x, steps = frit.zeros(200_000, int), 0

    def count():
        nonlocal steps
        while True:
            PLAIN_STEPS[name](x)
            steps += 1

    interrupt(count)
    assert np.unique(np.asarray(x)).tolist() in ([steps], [steps + 1])


def count_while(flag, x):
    """Never ends unless the flag, which is shared with NumPy, is cleared."""
    going = frit.asarray(flag, copy=False)
    return frit.while_loop(lambda x: going[x % 2] > 0, lambda x: x + 1, x)


def test_a_handler_that_raises_nothing_may_compute_and_the_work_goes_on():
    frit.set_engine("reference")
    flag, totals = np.ones(2), []

    def handler(*_):
        totals.append(float(frit.arange(1e6).sum()))
        flag[:] = 0

    with sigint_handled_by(handler):
        assert int(count_while(flag, frit.asarray(0))) > 0
    assert totals == [999_999 * 500_000]


def test_a_handlers_own_exception_arrives(engine):
    def handler(*_):
        raise TimeoutError("too long")

    with sigint_handled_by(handler), pytest.raises(TimeoutError, match="too long"):
        float(forever(logistic)(frit.asarray(0.3)))
