"""Code that Python starts by itself during a trace runs to its end."""

import functools
import gc
import signal
import time

import pytest

import frit


def sum_interrupted_by(interruption):
    def total(x):
        s = 0.0
        for i in range(len(x)):
            interruption()
            if x[i] > 0:
                s += x[i]
        return s

    return frit.jit(total)


@pytest.mark.filterwarnings("error")
def test_the_garbage_collector_is_no_part_of_a_function(tmp_path):
    class Saver:
        def __del__(self):
            (tmp_path / "saved").write_text("yes")

    times = []
    total = sum_interrupted_by(gc.collect)
    gc.collect()
    saver = Saver()
    saver.cycle = saver
    gc.disable()
    gc.callbacks.append(lambda *_: times.append(time.time()))
    try:
        del saver
        assert total(frit.ones(1000)) == total(frit.ones(1000)) == 1000
    finally:
        gc.enable()
        gc.callbacks[:] = [each for each in gc.callbacks if each.__name__ != "<lambda>"]
    assert (tmp_path / "saved").read_text() == "yes"
    assert len(times) % 2 == 0 < len(times) < 20


@pytest.mark.filterwarnings("error")
def test_a_signal_handler_is_no_part_of_a_function(tmp_path):
    def save_once(*_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        (tmp_path / "saved").write_text("yes")

    before = signal.signal(signal.SIGUSR1, save_once)
    try:
        total = sum_interrupted_by(functools.partial(signal.raise_signal, signal.SIGUSR1))
        assert total(frit.ones(1000)) == 1000
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert (tmp_path / "saved").read_text() == "yes"
