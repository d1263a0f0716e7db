"""Memory that another library can see, and writes that must not be lost or do harm."""

import ctypes
import threading

import numpy as np
import processes
import pytest
import scipy.linalg
import scipy.optimize
from numpy.testing import assert_array_equal

import frit

SHARES = [lambda host: frit.asarray(host, copy=False), frit.from_dlpack]


def overwrite(host):
    """Sets the first element to 0, as a library does that ignores the read-only mark."""
    ctypes.memset(host.ctypes.data, 0, host.itemsize)


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("dtype", [np.int16, np.float64, np.complex64])
def test_every_kind_of_write_reaches_shared_memory(engine, share, dtype):
    def double(x):
        x *= 2

    host = np.arange(12).reshape(3, 4).astype(dtype)
    expected = host.copy()
    for xp, x, transform in [(frit, share(host), frit.jit), (np, expected, lambda f: f)]:
        x[0, 1] = 20
        x[1:] = x[:-1]
        x.T[::-2] += 1
        x[[0, 2], [3, 0]] = -1
        x[x == 3] = 4
        x.real[2] = 6
        xp.add(x[0], x[1], out=x[1])
        xp.copyto(x[:, 0], 9)
        x.flat[5] = 8
        transform(double)(x)
    assert_array_equal(host, expected)


def test_a_write_to_part_of_a_shared_array_touches_only_that_part():
    host = np.zeros((1000, 1000))
    shared = frit.asarray(host, copy=False)
    before = frit.stats()["bytes_in_use"], frit.stats()["launches"]
    for i in range(1000):
        shared[i, i] = 1.0
    assert (frit.stats()["bytes_in_use"], frit.stats()["launches"]) == before
    assert_array_equal(host, np.eye(1000))


def test_a_write_to_shared_memory_leaves_the_other_elements_to_their_owner():
    # Half of the memory is locked, so writing the old values back would end the process.
    script = """
import ctypes, mmap, frit, numpy as np
memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
host, x = np.frombuffer(memory), frit.frombuffer(memory)
second = ctypes.c_void_p(host.ctypes.data + mmap.PAGESIZE)
assert ctypes.CDLL(None).mprotect(second, mmap.PAGESIZE, mmap.PROT_READ) == 0
x[:3] = 1
x[[1, 4]] += 2
x[x == 1] = 5
print(host[:5].tolist())
"""
    assert processes.run(script).stdout.strip() == "[5.0, 3.0, 5.0, 0.0, 2.0]"


def test_memory_that_a_write_cannot_reach_is_read_only():
    locked, host = np.zeros(4), np.zeros((2, 2))
    locked.flags.writeable = False
    arrays = [share(locked) for share in SHARES]
    for x in [*arrays, frit.from_dlpack(host.T), frit.frombuffer(bytes(8))]:
        with pytest.raises(ValueError, match="read-only"):
            x[0] = 1
    frit.from_dlpack(host.T, copy=True)[0] = 1
    with pytest.raises(frit.TracerError, match="shares"):
        frit.jit(lambda value: frit.asarray(host, copy=False).fill(value))(1.0)
    assert not host.any()


def test_results_and_pullbacks_keep_what_shared_memory_held_at_the_call():
    shared = frit.asarray(np.full(3, 2.0), copy=False)
    pair = frit.make_complex(shared, shared)
    _, pullback = frit.vjp(lambda x: x * x * shared[::-1], shared)
    shared += 1
    assert (pair[0], pullback(frit.ones(3))[0][0]) == (2 + 2j, 8)


def test_frombuffer_shares_the_buffer():
    buffer = bytearray(4)
    x = frit.frombuffer(buffer, frit.uint8, offset=1)
    x[0] = 5
    buffer[3] = 6
    assert (list(buffer), x.tolist()) == ([0, 5, 0, 6], [5, 0, 6])


@pytest.mark.parametrize("share", SHARES)
def test_any_shared_byte_but_0_is_true(engine, share):
    raw = np.zeros(70, np.uint8)
    mask = share(raw.view(bool))
    raw[:3] = [255, 2, 1]
    assert (mask.sum(), (~mask).sum(), mask[0] + 0, (mask == frit.ones(70, bool)).sum()) == (
        3,
        67,
        1,
        3,
    )
    mask[2:4] = [False, True]
    assert raw[:5].tolist() == [255, 2, 0, 1, 0]


def test_arrays_that_share_one_buffer_are_known_to_overlap():
    host = np.zeros(6)
    head, middle, tail = (
        frit.asarray(part, copy=False) for part in (host[:3], host[2:4], host[3:])
    )
    assert frit.shares_memory(head, middle)
    assert not frit.shares_memory(head, tail)


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, frit.Array.to_numpy])
@pytest.mark.parametrize("size", [4, 10_000])
@pytest.mark.parametrize("select", [lambda x: x, lambda x: x.reshape(2, -1).T, lambda x: x[:2]])
def test_a_consumer_that_writes_changes_no_copy_and_no_pending_result(export, size, select):
    x = frit.asarray(np.ones(size))
    others = [x.copy(), x * 1, frit.eval(x[:3].copy())]
    host = export(select(x))
    others += [x.copy(), x * 1, x[:3] + 0, frit.jit(lambda x: x.copy())(x)]
    overwrite(host)
    assert [each[0] for each in others] == [1] * 7
    assert x[:2].tolist()[0] == x.tolist()[0] == x[0]


def test_a_copy_is_not_changed_through_a_scalar_or_by_scipy():
    total = frit.eval(frit.ones(100).sum())
    kept = total.copy()
    overwrite(np.asarray(total))
    b = frit.asarray([1.0, 2.0])
    pending = b + 1
    scipy.linalg.solve_triangular(2 * np.eye(2), b, overwrite_b=True)
    assert (kept, pending.tolist()) == (100, [2, 3])


def test_an_array_follows_a_dlpack_consumer_until_it_is_updated():
    for dtype in (np.float32, np.complex64):
        x = frit.ones(5, dtype)
        tail, host = x[1:], np.from_dlpack(x, copy=False)
        assert tail.sum() == 4
        overwrite(host[1:])
        assert (x.sum(), tail.sum()) == (4, 3)
        x += 1
        assert (x.sum(), host.sum()) == (9, 4)


def test_an_export_that_is_gone_costs_nothing():
    x = frit.asarray(np.ones(100_000))
    address = np.asarray(x).ctypes.data
    assert np.from_dlpack(x).ctypes.data == address
    launches = frit.stats()["launches"]
    x += x * 2 + 1
    assert frit.stats()["launches"] == launches
    assert x[0] == 4


def test_dlpack_copies_only_if_it_may_and_says_whether_the_copy_can_be_written():
    x = frit.zeros((3000, 4))
    assert np.from_dlpack(x[:, 0], copy=False).strides == (32,)
    assert not np.from_dlpack(x[:, 0]).flags.writeable
    np.from_dlpack(x, copy=True)[0] = 1
    assert not x.any()
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(x.T.flat, copy=False)


def test_a_small_export_does_not_keep_a_large_array():
    before = frit.stats()["bytes_in_use"]
    x = frit.asarray(np.zeros((500, 500)))
    rows = []
    for _ in range(5):
        x += 1
        rows += [np.asarray(frit.eval(x)[3]), np.asarray(x[:, 3])]
    assert frit.stats()["bytes_in_use"] - before < 1.5 * x.nbytes
    assert [row[0] for row in rows[::2]] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP", "least_squares"])
def test_scipys_optimisers_take_frits_derivatives(method):
    def residuals(p):
        return frit.exp(p) - frit.asarray([2.0, 3.0])

    def loss(p):
        return frit.sum(residuals(p) ** 2)

    if method == "least_squares":
        found = scipy.optimize.least_squares(residuals, np.zeros(2), frit.jacfwd(residuals))
    else:
        found = scipy.optimize.minimize(loss, np.zeros(2), jac=frit.grad(loss), method=method)
    assert np.allclose(found.x, np.log([2, 3]), atol=1e-3)


WRITES = {
    "row": lambda x, bad: x.__setitem__(1, bad),
    "element": lambda x, bad: x.__setitem__((1, 0), bad[0]),
    "mask": lambda x, bad: x.__setitem__(x > 0, bad[0]),
    "positions": lambda x, bad: x.__setitem__(bad.astype(int), 0),
    "operator": lambda x, bad: x.__iadd__(bad),
    "operator on a view": lambda x, bad: x.T[0].__imul__(bad[:1]),
    "out": lambda x, bad: frit.add(x[0], bad, out=x[0]),
    "out of a reduction": lambda x, bad: frit.sum(x * bad, axis=0, out=x[0]),
    "copyto": lambda x, bad: frit.copyto(x, bad),
    "at": lambda x, bad: frit.add.at(x, [0], bad),
    "fill": lambda x, bad: x.fill(bad[0]),
    "flat": lambda x, bad: setattr(x, "flat", bad),
    "jit": frit.jit(lambda x, bad: x.__setitem__(1, bad)),
    "vmap": lambda x, bad: frit.vmap(lambda row: row.__iadd__(bad))(x),
    "loop": lambda x, bad: x.__iadd__(frit.fori_loop(0, 9, lambda i, s: s + x[i], x[0])),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("take_in", [frit.asarray, SHARES[0]])
def test_a_late_error_is_raised_before_its_result_is_written(engine, write, take_in):
    for is_stored in (False, True):
        x = take_in(np.ones((3, 2)))
        bad = frit.ones(4)[frit.arange(2) * 9] * 2
        if is_stored:
            with pytest.raises(IndexError):
                frit.eval(bad)
        with pytest.raises(IndexError):
            write(x, bad)
        assert x.tolist() == [[1, 1]] * 3


def test_a_write_that_cannot_fail_stays_pending():
    x = frit.asarray(np.ones(1000))
    x += x[frit.arange(1000)]
    launches = frit.stats()["launches"]
    for _ in range(50):
        x[1:] += x[:-1]
    assert frit.stats()["launches"] == launches


@frit.jit
def count_up(x):
    x[...] = frit.fori_loop(0, 20, lambda _, x: frit.sqrt(x * x), x) + 1


def test_another_thread_waits_for_an_update_in_place():
    x = frit.zeros(200_000)
    count_up(x)
    worker = threading.Thread(target=lambda: [count_up(x) for _ in range(20)])
    worker.start()
    seen = []
    while worker.is_alive():
        seen += [x[0].item(), x[-3:].max().item(), np.asarray(x)[7]]
    worker.join()
    assert seen == sorted(seen)
    assert x.min() == 21


def test_a_signal_handler_and_a_forked_child_get_an_error_for_an_array_that_is_lent():
    script = """
import os, signal, threading, frit
spin = frit.jit(lambda x, n: x.__setitem__(..., frit.fori_loop(0, n, lambda _, x: frit.sin(x), x)))
x = frit.ones(10_000)
spin(x, 0), spin(x, 0)

def refusal():
    try:
        x[0]
    except ValueError as error:
        return str(error)

def handler(*_):
    if message := refusal():
        def fork():
            if os.fork() == 0:
                os._exit(int("forked" not in refusal()))
            print(os.wait()[1])
        other = threading.Thread(target=fork)
        other.start(), other.join()
        print("signal handler" in message)
        raise KeyboardInterrupt
    signal.setitimer(signal.ITIMER_REAL, 0.02)

signal.signal(signal.SIGALRM, handler)
signal.setitimer(signal.ITIMER_REAL, 0.02)
try:
    spin(x, 10**9)
except KeyboardInterrupt:
    print(x.min())
"""
    assert processes.run(script).stdout.split() == ["0", "True", "1.0"]
