"""A small array library on the driver API, which plays the part of PyTorch or CuPy in an exchange.

It shares no code with frit, and its DLPack structures follow dlpack.h.
"""

import ctypes as c

import cuda_setup
import numpy as np

LEGACY_STREAM = 1
_NON_BLOCKING = 1
_DLPACK_CUDA = 2
_DLPACK_KINDS = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
READ_ONLY = 1
IS_COPIED = 2


def call(function, *arguments, device=0):
    """Calls the driver in the device's primary context. Integers are passed as 64 bits."""
    driver = cuda_setup.driver()
    context = c.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(c.byref(context), device) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    status = driver[function](*(c.c_uint64(x) if isinstance(x, int) else x for x in arguments))
    assert driver.cuCtxPopCurrent_v2(c.byref(context)) == 0
    assert status == 0, f"{function}: {cuda_setup.take_rejections()}"


def create(function, argument, device=0):
    handle = c.c_uint64()
    call(function, c.byref(handle), argument, device=device)
    return handle.value


def new_stream(device=0):
    """One that waits for no other unless it is told to."""
    return create("cuStreamCreate", _NON_BLOCKING, device)


def read(address, shape, dtype, stream, device=0):
    host = np.empty(shape, dtype)
    call("cuMemcpyDtoHAsync_v2", host.ctypes.data, address, host.nbytes, stream, device=device)
    call("cuStreamSynchronize", stream, device=device)
    return host


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_uint64),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("kind", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Unversioned(c.Structure):
    NAME = b"dltensor"
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    NAME = b"dltensor_versioned"
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


_capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
# The capsules that have been handed out and not given back, with what they point to.
lent = {}
_give_back = Deleter(lambda address: lent.pop(address) and None)


def look_into(capsule, kind=Versioned):
    """Valid while the capsule lives."""
    return kind.from_address(_capsule_pointer(capsule, kind.NAME))


class WithInterface:
    """`select(host)` on a GPU, for a `select` that gives a view. The upload is only queued."""

    def __init__(self, host, select=lambda x: x, stream=None, device=0):
        self.device = device
        self.stream = new_stream(device) if stream is None else stream
        self.start = create("cuMemAlloc_v2", max(host.nbytes, 1), device)
        self.view = select(host)
        self.offset = self.view.ctypes.data - host.ctypes.data
        self.write(host)

    def write(self, host):
        arguments = (self.start, host.ctypes.data, host.nbytes, self.stream)
        call("cuMemcpyHtoDAsync_v2", *arguments, device=self.device)

    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "shape": self.view.shape,
            "typestr": self.view.dtype.str,
            "data": (self.start + self.offset if self.view.size else 0, False),
            "strides": None if self.view.flags.c_contiguous else self.view.strides,
            "stream": self.stream,
        }


class WithDLPack(WithInterface):
    def __dlpack_device__(self):
        return _DLPACK_CUDA, self.device

    def __dlpack__(self, *, stream, max_version):
        return self.capsule(stream, Versioned(version=max_version))

    def capsule(self, stream, managed):
        event = create("cuEventCreate", 0, self.device)
        call("cuEventRecord", event, self.stream, device=self.device)
        call("cuStreamWaitEvent", stream, event, 0, device=self.device)
        view, lengths = self.view, c.c_int64 * self.view.ndim
        managed.deleter = _give_back
        managed.tensor = Tensor(
            self.start,
            self.__dlpack_device__(),
            view.ndim,
            _DLPACK_KINDS[view.dtype.kind],
            8 * view.itemsize,
            1,
            lengths(*view.shape),
            lengths(*(stride // view.itemsize for stride in view.strides)),
            self.offset,
        )
        lent[c.addressof(managed)] = managed
        return _new_capsule(c.addressof(managed), managed.NAME, None)


class WithOldDLPack(WithDLPack):
    def __dlpack__(self, *, stream):
        return self.capsule(stream, Unversioned())
