"""GPU memory on its way from and to other libraries. The stand-in rejects any missing wait."""

import numpy as np
import other_library as other
import pytest
from cuda_setup import needs_real_gpu
from numpy.testing import assert_array_equal

import frit

HOST = np.arange(24, dtype=np.float32).reshape(4, 6)
IMPORTS = [
    pytest.param(other.WithDLPack, frit.from_dlpack, id="dlpack"),
    pytest.param(other.WithOldDLPack, frit.from_dlpack, id="old-dlpack"),
    pytest.param(other.WithInterface, lambda x: frit.asarray(x, copy=False), id="interface"),
]


def assert_holds(array, device, expected):
    assert array.device == device
    assert_array_equal(np.asarray(array), expected, strict=True)


def address_of(array):
    return array.__cuda_array_interface__["data"][0]


@pytest.mark.parametrize(("kind", "share"), IMPORTS)
def test_row_major_memory_is_shared(gpu, kind, share):
    for dtype in "?bhilBHILfd":
        host = HOST.astype(dtype)
        for select in (lambda x: x, lambda x: x[1:3], lambda x: x[1, 1, ...], lambda x: x[:1, 1:]):
            source = kind(host, select)
            shared = share(source)
            assert_holds(shared, gpu, select(host))
            assert address_of(shared) == source.start + source.offset
    assert_holds(share(kind(HOST, lambda x: x[:0])), gpu, HOST[:0])


@pytest.mark.parametrize(("kind", "share"), IMPORTS)
def test_memory_on_a_second_gpu_stays_there(second_gpu, kind, share):
    shared = share(kind(HOST, device=1))
    assert_holds(shared, second_gpu, HOST)
    assert shared.__dlpack_device__() == (2, 1)


def test_the_source_gets_its_memory_back_when_the_array_goes(gpu):
    before = len(other.lent)
    shared = frit.from_dlpack(other.WithDLPack(HOST))
    assert len(other.lent) == before + 1
    del shared
    assert len(other.lent) == before


@pytest.mark.parametrize(
    "take_in",
    [frit.asarray, frit.array, lambda x: frit.from_dlpack(x, copy=True)],
)
def test_a_copy_is_made_on_the_gpu_and_outlives_a_write(gpu, take_in):
    source = other.WithDLPack(HOST)
    copy = take_in(source)
    source.write(-HOST)
    assert_holds(copy, gpu, HOST)


def test_from_dlpack_moves_between_devices(gpu):
    cpu = frit.device("cpu")
    for source in (other.WithDLPack(HOST), frit.asarray(HOST, device=gpu)):
        assert_holds(frit.from_dlpack(source, device="cpu"), cpu, HOST)
        assert_holds(frit.from_dlpack(source), gpu, HOST)
        with pytest.raises(BufferError, match="as a copy"):
            frit.from_dlpack(source, device="cpu", copy=False)
    assert_holds(frit.from_dlpack(HOST, device=gpu), gpu, HOST)
    assert_array_equal(np.from_dlpack(frit.asarray(HOST, device=gpu), device="cpu"), HOST)
    with pytest.raises(BufferError, match="as a copy"):
        np.from_dlpack(frit.asarray(HOST, device=gpu), device="cpu", copy=False)


class Described:
    def __init__(self, **changes):
        self.__cuda_array_interface__ = other.WithInterface(HOST).__cuda_array_interface__ | changes


def test_floats_of_16_bits_are_taken_in(gpu):
    halves = HOST.astype(np.float16)
    assert (frit.from_dlpack(other.WithDLPack(halves)) + 1).tolist() == (halves + 1).tolist()


def test_what_cannot_be_taken_in_is_refused(gpu):
    for changes, error, message in [
        ({"data": (HOST.ctypes.data, False)}, ValueError, "not on a CUDA device"),
        ({"data": (2, False)}, ValueError, "not aligned"),
        ({"strides": (24, 2)}, ValueError, "not aligned"),
        ({"strides": (4,)}, ValueError, "do not match"),
        ({"shape": (-1, 2)}, ValueError, "negative"),
        ({"stream": "default"}, ValueError, "not a CUDA stream"),
        ({"typestr": ">f4"}, TypeError, "byte-swapped"),
        ({"mask": HOST}, TypeError, "masked"),
    ]:
        with pytest.raises(error, match=message):
            frit.asarray(Described(**changes))
    with pytest.raises(ValueError, match="copy=False"):
        frit.asarray(Described(), device="cpu", copy=False)


@pytest.mark.parametrize("has_stream", [False, True])
def test_a_dlpack_consumer_reads_the_array_itself(gpu, has_stream):
    x = frit.asarray(HOST, device=gpu)
    stream = other.new_stream() if has_stream else None
    capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
    managed = other.look_into(capsule)
    tensor = managed.tensor
    assert (managed.version[0], managed.flags) == (1, other.READ_ONLY)
    assert (tuple(tensor.device), tensor.kind, tensor.bits) == ((2, 0), 2, 32)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([4, 6], [6, 1])
    assert_array_equal(other.read(tensor.data, (4, 6), "f", stream or other.LEGACY_STREAM), HOST)
    assert tensor.data == address_of(x)


def test_a_consumer_that_may_write_gets_a_copy(gpu):
    x = frit.asarray(HOST, device=gpu)
    old, asked = x.__dlpack__(), x.__dlpack__(max_version=(1, 0), copy=True)
    assert other.look_into(asked).flags == other.IS_COPIED
    unasked = x[::-1].__dlpack__(max_version=(1, 0))
    assert other.look_into(unasked).flags == other.IS_COPIED | other.READ_ONLY
    for tensor in (other.look_into(old, other.Unversioned).tensor, other.look_into(asked).tensor):
        assert tensor.data != address_of(x)
        assert_array_equal(other.read(tensor.data, (4, 6), "f", other.LEGACY_STREAM), HOST)
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_lent_memory_is_not_reused_while_the_consumer_reads_it(gpu):
    stream = other.new_stream()
    target = other.create("cuMemAlloc_v2", HOST.nbytes)
    capsule = frit.asarray(HOST, device=gpu).__dlpack__(stream=stream, max_version=(1, 0))
    address = other.look_into(capsule).tensor.data
    other.call("cuMemcpyDtoDAsync_v2", target, address, HOST.nbytes, stream)
    del capsule
    assert address_of(frit.asarray(-HOST, device=gpu)) == address
    assert_array_equal(other.read(target, (4, 6), "f", stream), HOST)


def test_the_interface_shares_the_array_as_long_as_it_lives(gpu):
    before = frit.stats()["bytes_in_use"]
    x = frit.asarray(HOST, device=gpu)
    others = [x.copy(), x + 0]
    interface = x.__cuda_array_interface__
    address, is_read_only = interface["data"]
    assert (interface["shape"], interface["typestr"], is_read_only) == ((4, 6), "<f4", False)
    others += [x.copy(), x + 0]
    x[1:] *= -1
    expected = HOST * np.float32([[1], [-1], [-1], [-1]])
    assert_array_equal(other.read(address, (4, 6), "f", other.new_stream()), expected)
    doubled = 2 * HOST
    other.call("cuMemcpyHtoDAsync_v2", address, doubled.ctypes.data, x.nbytes, other.LEGACY_STREAM)
    assert_holds(x, gpu, doubled)
    assert address_of(x) == address
    while others:
        assert_holds(others.pop(), gpu, HOST)
    del x
    assert frit.stats()["bytes_in_use"] <= before
    assert not hasattr(frit.asarray(HOST), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("kind", "take_in"), [(other.WithDLPack, frit.from_dlpack), (other.WithInterface, frit.asarray)]
)
def test_strided_memory_is_copied(gpu, kind, take_in):
    for select in (
        lambda x: x.T,
        lambda x: x[::-1, 1::2],
        lambda x: x[::2, ::-1],
        lambda x: np.broadcast_to(x[1], (4, 6)),
    ):
        source = kind(HOST, select)
        copy = take_in(source)
        source.write(-HOST)
        assert_holds(copy, gpu, select(HOST))
        with pytest.raises((BufferError, ValueError), match="row-major"):
            take_in(source, copy=False)


def test_complex_elements_alternate_in_memory(gpu):
    host = (HOST + 1j / (1 + HOST)).astype(np.complex64)
    source = other.WithDLPack(host, lambda x: x[1:, ::-2])
    x = frit.from_dlpack(source)
    source.write(-host)
    assert_holds(x, gpu, host[1:, ::-2])
    assert_array_equal(other.read(address_of(x), (3, 3), "F", source.stream), host[1:, ::-2])


def test_shared_memory_is_read_at_the_call_and_written_through(gpu):
    source = other.WithDLPack(HOST, lambda x: x.ravel()[1:], stream=other.LEGACY_STREAM)
    shared = frit.from_dlpack(source)
    before = shared + 1
    source.write(-HOST)
    shared += 1
    assert_holds(before, gpu, HOST.ravel()[1:] + 1)
    assert_holds(shared, gpu, 1 - HOST.ravel()[1:])
    assert_array_equal(
        other.read(source.start, (24,), "f", source.stream)[1:], 1 - HOST.ravel()[1:]
    )


def test_the_interface_of_a_view_has_its_strides_or_is_read_only(gpu):
    x = frit.asarray(HOST, device=gpu)
    interface = x[1:, ::2].__cuda_array_interface__
    assert (interface["data"], interface["strides"]) == ((address_of(x) + 24, False), (24, 8))
    for view in (x[::-1], frit.broadcast_to(x[0], (2, 6))):
        assert view.__cuda_array_interface__["data"][1]
    assert not x.sum().__cuda_array_interface__["data"][1]


def test_memory_that_is_not_marked_writable_is_read_only(gpu):
    locked = Described()
    locked.__cuda_array_interface__["data"] = (locked.__cuda_array_interface__["data"][0], True)
    for shared in (
        frit.asarray(locked, copy=False),
        frit.from_dlpack(other.WithOldDLPack(HOST)),
        frit.from_dlpack(other.WithDLPack(HOST, lambda x: x.T)),
    ):
        with pytest.raises(ValueError, match="read-only"):
            shared += 1


def test_complex_memory_is_shared_in_both_directions(gpu):
    host = (HOST + 1j).astype(np.complex64)
    source = other.WithDLPack(host, stream=other.LEGACY_STREAM)
    shared = frit.from_dlpack(source, copy=False)
    shared.imag[0] = 5
    host.imag[0] = 5
    assert_array_equal(other.read(source.start, (4, 6), "F", source.stream), host)
    x = shared * 2
    capsule = x.__dlpack__(max_version=(1, 0), copy=False)
    address = other.look_into(capsule).tensor.data
    other.call("cuMemcpyHtoDAsync_v2", address, host.ctypes.data, x.nbytes, other.LEGACY_STREAM)
    assert_holds(x + 1, gpu, host + 1)


def test_any_shared_byte_but_0_is_true(gpu):
    source = other.WithDLPack(np.uint8([0, 255, 2, 1]).view(bool))
    assert frit.from_dlpack(source).sum() == frit.asarray(source).sum() == 3


def test_a_late_error_on_the_gpu_spares_the_target(gpu):
    x = frit.ones(4, device=gpu)
    with pytest.raises(IndexError):
        x[:2] = x[frit.arange(2, device=gpu) * 9]
    assert_holds(x, gpu, np.ones(4))


def test_to_device_loses_no_write_under_jit(gpu):
    x = frit.zeros(2, device=gpu)
    frit.jit(lambda x: x.to_device(x.device).fill(1))(x)
    with pytest.raises(ValueError, match="read-only"):
        frit.jit(lambda x: x.to_device(gpu).fill(2))(x)
    assert_holds(x, gpu, np.ones(2))


def test_an_array_that_is_being_differentiated_is_not_lent(gpu):
    with pytest.raises(frit.TracerError):
        frit.grad(lambda x: x.__dlpack__())(frit.asarray(HOST, device=gpu))


@needs_real_gpu
@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_a_round_trip_through_another_library(gpu, name):
    library = pytest.importorskip(name, reason=f"needs {name}")
    x = frit.arange(2**22, dtype=frit.float32, device=gpu).reshape(2**10, -1)
    host = np.arange(2**22, dtype=np.float32).reshape(2**10, -1)
    theirs = library.from_dlpack(x + 1) * 2
    assert_holds(frit.from_dlpack(theirs) - 2, gpu, 2 * host)
    assert_holds(frit.asarray(theirs.T), gpu, 2 * host.T + 2)
    if name == "cupy":
        assert_array_equal(library.asarray(x).get(), host)
