"""Requests that cannot be met, the stated limits, and memory over long runs."""

import itertools
import os

import numpy as np
import pytest
from processes import output_of

import frit

TOO_LARGE = {
    "a petabyte": (MemoryError, lambda: frit.ones(2**47) + 1),
    "draws": (MemoryError, lambda: frit.random.normal(frit.random.key(0), (2**45,))),
    "an outer product": (MemoryError, lambda: frit.ones((2**23, 9)) @ frit.ones((9, 2**23))),
    "a scan's outputs": (MemoryError, lambda: frit.scan(lambda c, _: (c + 1, c), 0, length=2**46)),
    "a copy": (MemoryError, lambda: frit.asarray(np.broadcast_to(1.0, (2**46,)))),
    "the bytes overflow": (ValueError, lambda: frit.zeros(2**61)),
    "the size overflows": (ValueError, lambda: frit.zeros((2**32, 2**32, 4), bool)),
    "a broadcast overflows": (ValueError, lambda: frit.ones((2**40, 1)) + frit.ones(2**40)),
    "a join overflows": (ValueError, lambda: frit.concatenate([frit.ones(2**62, bool)] * 4)),
    "a repeat overflows": (ValueError, lambda: frit.repeat(frit.ones(2**32), 2**32)),
    "a tiling overflows": (ValueError, lambda: frit.tile(frit.ones(2**32), 2**32)),
    "a pad overflows": (ValueError, lambda: frit.pad(frit.ones(3), 2**63 - 1)),
    "a reshape overflows": (ValueError, lambda: frit.ones(0).reshape(2**32, 2**32)),
    "a range overflows": (ValueError, lambda: frit.arange(0, 1e30)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_an_impossible_array_is_refused(name, engine):
    error, make = TOO_LARGE[name]
    with pytest.raises(error):
        frit.eval(make())
    assert float(frit.arange(5.0).sum()) == 10


def test_an_address_space_limit_gives_memory_errors(engine, tmp_path):
    program = """
        import resource, frit

        x = frit.eval(frit.arange(1e6))
        frit.eval(frit.eye(40) @ frit.eye(40))
        unlimited = resource.getrlimit(resource.RLIMIT_AS)

        def attempt(spare_megabytes, work):
            frit.clear_memory_pool()
            mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (mapped + (spare_megabytes << 20), unlimited[1]))
            try:
                return frit.eval(work()).size
            except MemoryError:
                return "refused"
            finally:
                resource.setrlimit(resource.RLIMIT_AS, unlimited)

        @frit.jit
        def update(x):
            x += 1
            return frit.ones((100, 1)) * x

        print(attempt(100, lambda: update(x)), attempt(100, lambda: x * 2), float(x[5]))
        # Compiling, starting threads and BLAS need memory too. Each may work or not, and no more.
        for spare in (1, 8, 24, 48, 96):
            assert attempt(spare, lambda: frit.sin(x[: 10**5 + spare]).sum()) in (1, "refused")
            assert attempt(spare, lambda: frit.eye(400) @ frit.eye(400)) in (160_000, "refused")
        print(float((frit.eye(400) @ frit.eye(400)).sum()))
    """
    settings = {"FRIT_ENGINE": engine, "FRIT_CACHE_DIR": str(tmp_path), "FRIT_NUM_THREADS": "2"}
    assert output_of(program, **settings) == ["refused", "1000000", "5.0", "400.0"]


def test_rank_is_limited():
    assert frit.zeros((1,) * 64).sum() == 0
    with pytest.raises(ValueError, match="at most 64 axes"):
        frit.zeros((1,) * 65)


def test_the_depth_of_a_tree_is_limited():
    tree = frit.ones(2)
    for _ in range(100_000):
        tree = [tree]
    with pytest.raises(ValueError, match="more than 200"):
        frit.jit(lambda tree: 0)(tree)


def nested_loops(depth, x):
    if depth == 0:
        return x + 1
    return frit.fori_loop(0, frit.asarray(1), lambda _, x: nested_loops(depth - 1, x), x)


def test_the_nesting_of_loops_is_limited(engine):
    assert nested_loops(24, frit.zeros(3)).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="at most 24 deep"):
        frit.eval(nested_loops(25, frit.zeros(3)))


def test_the_size_of_a_program_is_limited():
    def unrolled(x):
        for _ in itertools.repeat(None):
            x = -x

    with pytest.raises(ValueError, match=r"one trace 1048576.*fori_loop"):
        frit.jit(unrolled)(frit.ones(2))


def test_code_and_graphs_of_dropped_functions_are_given_back(tmp_path):
    # The cache is full after a quarter of the usual run. FRIT_MANY_FUNCTIONS=10000 runs longer.
    program = """
        import gc, os, sys, frit

        def held():
            gc.collect()
            spans = [line.split() for line in open("/proc/self/maps")]
            code = [span[0].split("-") for span in spans if "x" in span[1] and len(span) == 5]
            resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
            return resident, sum(int(end, 16) - int(start, 16) for start, end in code)

        def build(numbers, padding):
            for number in numbers:
                def function(x):
                    for _ in range(padding):
                        x = -x
                    return x + number
                assert frit.jit(function)(frit.zeros((1, 2), int))[0].tolist() == [number] * 2

        count, padding = map(int, sys.argv[1:])
        build(range(count // 2), padding)
        before = held()
        build(range(count // 2, count), padding)
        print(before[1], *(now - then for now, then in zip(held(), before)))
    """
    count = int(os.environ.get("FRIT_MANY_FUNCTIONS", "300"))
    padding = 2 * (300_000 // count)
    settings = {"FRIT_ENGINE": "compiled", "FRIT_CACHE_DIR": str(tmp_path)}
    code, growth, code_growth = map(int, output_of(program, count, padding, **settings))
    assert code > 0
    assert code_growth <= code // 20
    assert growth < 10 << 20
