"""No more threads enter BLAS than it was built for."""

import subprocess

import pytest
from processes import output_of

# It computes nothing, and counts its callers.
COUNTING_BLAS = """
#include <unistd.h>
static int inside, most;
const char* openblas_get_config(void) { return "OpenBLAS 0.3 Haswell " BUILD; }
int most_callers(void) { return most; }
void dgemm_(void) {
  const int now = __sync_add_and_fetch(&inside, 1);
  for (int seen; now > (seen = most);) __sync_val_compare_and_swap(&most, seen, now);
  usleep(10000);
  __sync_sub_and_fetch(&inside, 1);
}
"""
PROGRAM = """
    import ctypes, os, frit

    frit.set_num_threads(12)
    for left, right in [((400, 400), (400, 400)), ((60, 90, 90), (60, 90, 90))]:
        frit.eval(frit.eval(frit.ones(left)) @ frit.eval(frit.full(right, 2.0)))
    print(ctypes.CDLL(os.environ["FRIT_BLAS"]).most_callers())
"""


@pytest.mark.parametrize(("build", "most"), [("MAX_THREADS=3", 3), ("SINGLE_THREADED", 1)])
def test_the_callers_stay_within_the_limit_of_the_build(build, most, tmp_path):
    library = tmp_path / "libblas.so"
    compiler = ["cc", "-x", "c", "-shared", "-fPIC", f'-DBUILD="{build}"', "-o", library, "-"]
    subprocess.run(compiler, input=COUNTING_BLAS, text=True, check=True)
    (callers,) = output_of(PROGRAM, FRIT_BLAS=str(library), FRIT_ENGINE="reference")
    assert 1 <= int(callers) <= most
