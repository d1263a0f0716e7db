"""What a process meets on machines of several kinds. Each test starts an interpreter."""

import os

import pytest
from cuda_setup import STAND_IN, needs_stand_in, run_script

REPORT_PROBLEM = """
    import frit
    try:
        frit.device("cuda:0")
    except frit.DeviceError as error:
        print(error)
    assert frit.arange(4).sum() == 6
"""


def folder_with(tmp_path, *libraries):
    for library in libraries:
        (tmp_path / library).symlink_to(STAND_IN / library)
    return tmp_path


@needs_stand_in
@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"FRIT_CUDA_PATH": ""}, "NVIDIA's driver"),
        ({"STAND_IN_GPUS": 0}, "finds no GPU"),
        ({"STAND_IN_VERSION": 11080}, "Update the driver"),
        ({"STAND_IN_VERSION": 12040}, "Install frit[cuda12]"),
    ],
)
def test_an_unusable_gpu_is_an_error_with_the_cause(machine, message):
    assert message in run_script(REPORT_PROBLEM, **machine)


@needs_stand_in
def test_a_missing_compiler_is_named(tmp_path):
    problem = run_script(REPORT_PROBLEM, FRIT_CUDA_PATH=folder_with(tmp_path, "libcuda.so.1"))
    assert "NVRTC could not be loaded" in problem
    assert "Install frit[cuda]" in problem


@needs_stand_in
@pytest.mark.parametrize(
    ("version", "library"),
    [(13000, "cu13/lib/libnvrtc.so.13"), (12040, "cuda_nvrtc/lib/libnvrtc.so.12")],
)
def test_nvidias_wheels_are_found(tmp_path, version, library):
    wheel = tmp_path / "nvidia" / library
    wheel.parent.mkdir(parents=True)
    wheel.write_bytes((STAND_IN / "libnvrtc.so.13").read_bytes())
    loaded = run_script(
        "import frit; frit.device('cuda:0'); print(open('/proc/self/maps').read())",
        FRIT_CUDA_PATH="",
        LD_LIBRARY_PATH=folder_with(tmp_path, "libcuda.so.1"),
        PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
        STAND_IN_VERSION=version,
    )
    assert str(wheel.resolve()) in loaded


@needs_stand_in
def test_a_gpu_that_is_newer_than_the_compiler_runs_ptx():
    script = """
        import frit
        x = frit.asarray([1.0, 2.0], device="cuda:0")
        print(x.device.name, frit.jit(lambda x: x * x + 1)(x).tolist(), frit.stats()["compiles"])
    """
    assert run_script(script, STAND_IN_SM=990) == "Stand-in sm_990 [2.0, 5.0] 1\n"


def test_importing_frit_and_working_on_the_cpu_loads_no_driver():
    loaded = run_script("""
        import frit
        assert frit.arange(4).sum() == 6
        print(open("/proc/self/maps").read())
    """)
    assert "_core" in loaded
    assert "libcuda" not in loaded


def test_a_forked_child_gets_an_error_and_the_parent_goes_on():
    printed = run_script("""
        import os, frit
        x = frit.asarray([1, 2], device="cuda:0")
        if os.fork() == 0:
            try:
                x.tolist()
            except frit.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        print(x.tolist())
    """)
    assert '"spawn"' in printed
    assert printed.endswith("[1, 2]\n")


@needs_stand_in
def test_a_full_device_is_a_memory_error_and_arrays_keep_their_values():
    printed = run_script(
        """
        import numpy as np, frit
        held = []
        try:
            while True:
                held.append(frit.asarray(np.full(2**17, len(held)), device="cuda:0"))
        except MemoryError as error:
            print(error)
        print([np.asarray(each)[-1].item() for each in held])
        del held
        print(np.asarray(frit.asarray(np.ones(3 * 2**17), device="cuda:0")).sum())
        """,
        STAND_IN_BYTES=4 << 20,
    )
    error, kept, later = printed.splitlines()
    assert "cuda:0 has no room" in error
    assert (kept, later) == ("[0, 1, 2, 3]", "393216.0")


@needs_stand_in
def test_work_without_products_needs_no_cublas(tmp_path):
    printed = run_script(
        """
        import frit
        x = frit.ones((200, 200), device="cuda:0")
        try:
            frit.eval(x @ x)
        except frit.DeviceError as error:
            print(error)
        print(x.sum())
        """,
        FRIT_CUDA_PATH=folder_with(tmp_path, "libcuda.so.1", "libnvrtc.so.13"),
    )
    assert "cuBLAS could not be loaded" in printed
    assert printed.endswith("40000.0\n")


COUNT_COMPILES = """
    import frit
    x = frit.asarray([1.0, 2.0], device="{}")
    assert frit.jit(lambda x: x * x + 1)(x).tolist() == [2, 5]
    print(frit.stats()["compiles"], frit.stats()["disk_cache_hits"])
"""


@needs_stand_in
def test_the_disk_cache_keeps_architectures_apart(tmp_path):
    tmp_path.chmod(0o700)
    for device, counts in [("cuda:0", "1 0\n"), ("cuda:1", "1 0\n"), ("cuda:1", "0 1\n")]:
        assert run_script(COUNT_COMPILES.format(device), FRIT_CACHE_DIR=tmp_path) == counts


def test_a_process_ends_cleanly_with_work_queued_and_memory_lent():
    assert not run_script("""
        import frit
        x = frit.asarray([1.0, 2.0], device="cuda:0")
        capsule, interface = x.__dlpack__(), x.__cuda_array_interface__
        pending = frit.jit(lambda x: x * x + 1)(x)
    """)
