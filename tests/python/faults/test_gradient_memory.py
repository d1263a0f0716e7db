import processes
import pytest

FILL = """
import frit

def total(first):
    rows = frit.zeros((2000, 10))
    rows[0] = first
    for i in range(1, len(rows)):
        rows[i] = frit.tanh(rows[i - 1]) * rows[i - 1] + 0.5
    return rows.sum()

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024

frit.set_engine("reference")
start = frit.ones(10)
before = peak()
frit.eval({})
print(peak() - before)
"""


@pytest.mark.parametrize("call", ["frit.grad(total)(start)", "frit.vjp(total, start)[1](1.0)"])
def test_a_gradient_keeps_no_old_versions_of_a_filled_array(call):
    done = processes.run(FILL.format(call))
    assert done.returncode == 0, done.stderr
    # The versions together would be 320 MB.
    assert int(done.stdout) < 160
