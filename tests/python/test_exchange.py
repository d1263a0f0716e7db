"""Elements on their way in and out: NumPy, DLPack, copy and pickle."""

import copy
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import frit

DTYPES = [np.dtype(code) for code in "?bhilBHILfd"]


def assert_same(actual, expected):
    assert isinstance(actual, frit.Array)
    assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_layout_goes_in_and_out(dtype):
    whole = np.arange(24).reshape(2, 3, 4).astype(dtype)
    swapped = whole.astype(dtype.newbyteorder())
    assert_same(frit.asarray(swapped), whole)
    for host in [whole, whole.T, whole[::-1, 1:, ::2], whole[:0], whole[1, 1, 1, ...]]:
        assert_same(frit.asarray(host), host)
        assert_same(frit.from_dlpack(host), host)
        assert_array_equal(np.from_dlpack(frit.asarray(host)), host, strict=True)
        assert_same(pickle.loads(pickle.dumps(frit.asarray(host))), host)


def test_unaligned_memory_is_copied():
    record = np.zeros(3, [("flag", "i1"), ("value", "f8")])
    record["value"] = [1, 2, 3]
    assert_same(frit.asarray(record["value"]), [1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    "data", [1, 2.5, True, 2**63, [], [[]], [1, 2.5], [[1], [2]], range(3), (np.int8(1), True)]
)
def test_python_data_gets_numpys_dtype(data):
    assert_same(frit.asarray(data), np.asarray(data))


def test_lists_may_hold_frit_arrays():
    x = frit.arange(2, dtype=frit.float32)
    assert_same(frit.array([x, x + 1]), np.float32([[0, 1], [1, 2]]))
    assert_same(frit.array([[x.sum(), 2], [3, 4]], frit.int8), np.int8([[1, 2], [3, 4]]))
    assert_same(np.zeros(2) + [x[0], x[1]] * frit.ones(2), [0.0, 1.0])


def test_dtypes_are_numpys():
    x = frit.ones(2, "f4")
    assert x.dtype == frit.float32 == np.float32 == np.dtype("float32")
    assert [frit.ones(1, kind).dtype for kind in (float, int, bool)] == ["f8", "i8", "?"]
    assert frit.result_type(x, 1.0, frit.int8) == frit.float32
    assert frit.finfo(x.dtype).eps == 2**-23
    assert (x * np.float64(2)).dtype == frit.float64
    assert (x * 2.0).dtype == frit.float32


def test_taking_in_an_array_copies_it(engine):
    host = np.arange(3.0)
    pending = frit.asarray(host) + 1
    host[:] = -1
    assert pending.tolist() == [1, 2, 3]


@pytest.mark.parametrize("share", [lambda host: frit.asarray(host, copy=False), frit.from_dlpack])
@pytest.mark.parametrize("size", [4, 100_000])
def test_shared_memory_is_read_at_the_call_and_written_through(share, size):
    host = np.zeros(size)
    shared = share(host)
    tail = shared[1:]
    before = [shared + 0, +shared, shared.copy(), shared.flatten(), tail.copy(), frit.array(shared)]
    target = frit.ones(size)
    target[...] = shared
    host[:] = 7
    assert [float(each.max()) for each in [*before, target]] == [0] * 7
    assert (float(shared[0]), float(tail[0])) == (7, 7)
    shared += 1
    shared[0] = 0
    assert (float(shared[1]), float(tail[0])) == (8, 8)
    assert host[:3].tolist() == [0, 8, 8]


def test_shared_memory_is_kept_alive_and_then_released():
    host = np.arange(4.0)
    watcher, shared = weakref.ref(host), frit.asarray(host, copy=False)
    del host
    assert shared.tolist() == [0, 1, 2, 3]
    del shared
    assert watcher() is None


@pytest.mark.parametrize(
    ("source", "dtype"), [([1, 2], None), (np.ones(4)[::2], None), (np.ones(4), np.float32)]
)
def test_a_copy_that_was_ruled_out_is_an_error(source, dtype):
    with pytest.raises(ValueError, match="copy=False"):
        frit.asarray(source, dtype, copy=False)


def test_asarray_returns_a_frit_array_itself():
    x = frit.ones(2)
    assert frit.asarray(x) is frit.asarray(x, frit.float64, copy=False) is x
    assert frit.asarray(x, copy=True) is not x


def test_numpy_gets_a_read_only_view_or_a_writable_copy():
    x = frit.arange(10_000.0)
    view = np.asarray(x)
    assert np.shares_memory(view, np.asarray(x))
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    np.array(x)[0] = 1
    assert float(x[0]) == 0
    x += 1
    x.block_until_ready()
    assert view[0] == 0


def test_dlpack_with_jax():
    jnp = pytest.importorskip("jax.numpy", reason="JAX is the second DLPack library")
    x = frit.arange(6, dtype=frit.float32).reshape(2, 3).T
    assert_same(frit.from_dlpack(jnp.from_dlpack(x)), np.asarray(x))


def test_dlpack_with_pytorch():
    torch = pytest.importorskip(
        "torch", reason="PyTorch is several GB, so only `make bench` has it"
    )
    x = frit.arange(6, dtype=frit.float32).reshape(2, 3).T
    assert torch.from_dlpack(x).tolist() == x.tolist()
    tensor = torch.arange(6).reshape(2, 3)
    shared, copied = frit.from_dlpack(tensor), frit.from_dlpack(tensor.T)
    tensor += 1
    assert (shared.tolist(), copied.T.tolist()) == (tensor.tolist(), (tensor - 1).tolist())


def test_an_old_dlpack_consumer_cannot_write_to_the_array():
    with pytest.raises(BufferError):
        frit.ones(2).__dlpack__(copy=False)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_clones_are_independent(clone):
    x = frit.arange(4)
    other = clone(x[::2])
    other += 1
    assert (x.tolist(), other.tolist()) == ([0, 1, 2, 3], [1, 3])
    assert frit.isscalar(clone(x.sum()))
    assert not frit.isscalar(clone(frit.zeros(())))
