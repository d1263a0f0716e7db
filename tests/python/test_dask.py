"""frit arrays as Dask's chunks, and frit on a real cluster of worker processes."""

import functools
import os
import signal

import dask.array as da
import numpy as np
import pytest
from dask.base import tokenize
from dask.sizeof import sizeof
from distributed import Client
from frit.examples import dask_sweep
from processes import run

import frit
import frit.dask

HOST = np.random.default_rng(0).normal(size=(12, 8))


def updated(x):
    x = x.copy()
    x[1:7, 2] = 5
    return x


OPERATIONS = {
    "arithmetic": lambda x: np.exp(x) + x * 2 - HOST,
    "with a frit array": lambda x: np.add(frit.asarray(HOST) * x, frit.ones(8)),
    "sums": lambda x: x.sum(axis=0) + x.mean() + np.nanmean(x, axis=0),
    "spread": lambda x: x.std(axis=1, ddof=1) / x.max(axis=1),
    "running sums": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x @ x.T,
    "dot": lambda x: x.dot(x.T),
    "einsum": lambda x: np.einsum("ij,kj->ik", x, x),
    "covariance": np.cov,
    "slices": lambda x: x[1:9:2, ::-1][[3, 0]],
    "a mask": lambda x: x[x > 0],
    "an update": updated,
    "joins": lambda x: np.stack([np.concatenate([x, x]), np.pad(x, ((6, 6), (0, 0)))]),
    "a histogram": lambda x: np.histogram(x, bins=4, range=(-3, 3))[0],
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_chunks_stay_frit_arrays(name):
    source = frit.asarray(HOST)
    result = OPERATIONS[name](da.from_array(source, chunks=(5, 3))).compute(scheduler="threads")
    assert isinstance(result, frit.Array)
    np.testing.assert_allclose(result, OPERATIONS[name](HOST), atol=1e-12)
    np.testing.assert_array_equal(source, HOST)


def test_dask_knows_an_arrays_size_and_contents():
    x = frit.arange(1000.0)
    assert x.nbytes <= sizeof(x) < x.nbytes + 1000
    assert tokenize(x) == tokenize(x + 0) != tokenize(x + 1)


def test_a_percentile_needs_no_import_of_frit_dask():
    program = """
        import dask.array as da, frit, numpy as np
        for xp in (np, frit):
            chunks = da.from_array(xp.arange(20.0) ** 2, chunks=7)
            for method in ("linear", "nearest"):
                print(da.percentile(chunks, [25, 50], method).compute().tolist())
    """
    finished = run(program)
    assert finished.returncode == 0, finished.stderr
    lines = finished.stdout.splitlines()
    assert len(lines) == 4
    assert lines[:2] == lines[2:]


@pytest.fixture(scope="module")
def client():
    with dask_sweep.local_cluster() as cluster, Client(cluster) as client:
        yield client


def test_the_example_has_the_bits_of_one_process_and_agrees_with_theory(client):
    assert dask_sweep.report(client) == 0
    launches = client.run(lambda: frit.stats()["launches"])
    assert len(launches) == 2
    assert all(launches.values())


def test_a_jitted_stencil_runs_on_chunks_in_the_workers(client):
    smooth = frit.jit(lambda x: (frit.roll(x, 1, 0) + x + frit.roll(x, -1, 0)) / 3)
    chunks = da.from_array(HOST, chunks=(4, 8)).map_blocks(frit.asarray)
    result = client.compute(chunks.map_overlap(smooth, {0: 1}, "periodic")).result()
    assert isinstance(result, frit.Array)
    np.testing.assert_array_equal(result, smooth(HOST))


def test_an_error_in_a_worker_reaches_the_caller(client):
    with pytest.raises(frit.TracerError):
        client.submit(frit.jit(lambda x: x if x else 0), frit.ones(())).result()


def test_the_sweep_has_the_same_bits_when_a_worker_is_killed(client, tmp_path):
    grave = tmp_path / "killed"

    def die_once(function, key, barrier):
        chance = function(key, barrier)
        if barrier == dask_sweep.BARRIERS[2]:
            try:
                grave.symlink_to(str(os.getpid()))
            except FileExistsError:
                return chance
            os.kill(os.getpid(), signal.SIGKILL)
        return chance

    def map_with_a_death(function, *arguments):
        return client.gather(client.map(functools.partial(die_once, function), *arguments))

    workers = set(client.run(os.getpid).values())
    np.testing.assert_array_equal(dask_sweep.sweep(map_with_a_death), dask_sweep.sweep(map))
    assert int(os.readlink(grave)) in workers
