"""What only CUDA's RawKernel has. tests/python/devices tests the rest on any device."""

import numpy as np
import pytest
from cuda_setup import run_script
from numpy.testing import assert_array_equal

import frit

REVERSE = """
__global__ void reverse(double* x, int count) {
  extern __shared__ double copy[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) copy[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) x[i] = copy[count - 1 - i];
}
"""


def test_a_block_can_have_more_shared_memory_than_the_default_48_kb(gpu):
    reverse = frit.RawKernel(REVERSE, "reverse", gpu)
    x = frit.asarray(np.arange(7000.0), device=gpu)
    reverse(x, x.size, grid=1, block=64, shared_bytes=x.nbytes)
    with pytest.raises(ValueError, match="bytes of dynamic shared memory"):
        reverse(x, x.size, grid=1, block=64, shared_bytes=2**20)
    with pytest.raises(ValueError, match=r"the grid \(1, 65536, 1\)"):
        reverse(x, x.size, grid=(1, 2**16), block=64)
    assert_array_equal(np.asarray(x), np.arange(7000.0)[::-1])


def test_a_kernel_writes_through_to_a_consumer(gpu):
    x = frit.asarray([1.0, 2.0], device=gpu)

    class Consumer:
        __cuda_array_interface__ = x.__cuda_array_interface__

    frit.RawKernel(REVERSE, "reverse", gpu)(x, 2, grid=1, block=1, shared_bytes=16)
    assert (x.tolist(), frit.asarray(Consumer()).tolist()) == ([2, 1], [2, 1])


def test_a_fault_is_reported_at_each_later_use_and_the_cpu_goes_on():
    first, second, on_cpu = run_script("""
        import frit
        source = "__global__ void stray(int* x) { x[1LL << 40] = 1; }"
        x = frit.zeros(4, frit.int32, device="cuda:0")
        frit.RawKernel(source, "stray", "cuda:0")(x, grid=1, block=1)
        for _ in range(2):
            try:
                x.tolist()
            except frit.DeviceError as error:
                print(error)
        print(frit.arange(4).sum())
    """).splitlines()
    assert "a kernel has failed" in first
    assert (second, on_cpu) == (first, "6")
