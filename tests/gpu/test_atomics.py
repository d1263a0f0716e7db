"""Scatters that add floats through atomics."""

import shutil
import subprocess

import numpy as np
import pytest

import frit


def add_at(x, positions, updates):
    frit.add.at(x, positions, updates)
    return x


# Few elements get bins in shared memory first.
@pytest.mark.parametrize("length", [8, 20_000])
def test_a_float32_sum_keeps_subnormals(gpu, length):
    tiny, least = np.finfo(np.float32).tiny, np.finfo(np.float32).smallest_subnormal
    pairs = [(0, least), (least, 0), (least, least), (1.5 * tiny, -tiny), (-least, 2.0**-110)]
    pairs += [(-tiny / 2, 2.0**-100), (-0.0, 0.0), (1, 2)]
    old, added = np.array(pairs, np.float32).T
    x, positions = np.resize(old, length), np.arange(64) % 8
    updates = np.concatenate([added, np.zeros(56, np.float32)])
    expected = x.copy()
    expected[:8] += added
    on_gpu = (frit.asarray(each, device=gpu) for each in (x, positions, updates))
    assert np.asarray(add_at(*on_gpu)).tobytes() == expected.tobytes()


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ preprocessor")
@pytest.mark.parametrize(("architecture", "is_native"), [(500, False), (600, True)])
def test_a_float64_sum_needs_no_instruction_that_maxwell_lacks(gpu, architecture, is_native):
    arrays = (np.zeros(20_000), np.arange(64), np.ones(64))
    source = frit.explain(add_at, *(frit.asarray(each, device=gpu) for each in arrays)).source
    preprocess = ["c++", "-E", "-x", "c++", f"-D__CUDA_ARCH__={architecture}", "-"]
    seen = subprocess.check_output(preprocess, input=source, text=True)
    assert ("atomicAdd" in seen, "atomicCAS" in seen) == (is_native, not is_native)
