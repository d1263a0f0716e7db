"""Where chains run, and how a run is watched and stopped."""

import io
import multiprocessing
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import processes
import pytest
from posteriors import KEY, assert_same, eight_schools, nuts

import frit
from frit import infer

SHORT = {"warmup": 150, "draws": 50, "chains": 3}


@pytest.mark.parametrize("options", [{}, {"dense_mass": True, "dtype": np.float32}])
def test_a_key_gives_the_same_draws_at_any_thread_count_and_vector_width(options):
    fits = []
    for threads, width in [(1, 64), (2, 32), (5, 16)]:
        frit.set_num_threads(threads)
        frit.set_vector_bytes(width)
        fits.append(nuts(eight_schools, **SHORT, **options))
    assert_same(fits[0], fits[1])
    assert_same(fits[0], fits[2])


def test_the_engines_give_the_same_draws():
    compiled = nuts(eight_schools, warmup=30, draws=10, chains=1)
    frit.set_engine("reference")
    assert_same(nuts(eight_schools, warmup=30, draws=10, chains=1), compiled)


def test_chains_and_keys_differ():
    keys = frit.random.split(KEY)
    firsts = [np.asarray(nuts(eight_schools, key=key, **SHORT).draws["mu"][:, 0]) for key in keys]
    assert np.unique(firsts).size == 6


@pytest.mark.parametrize(
    "make",
    [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_an_executor_gives_the_same_draws(make):
    with make(2) as executor:
        assert_same(nuts(eight_schools, executor=executor, **SHORT), nuts(eight_schools, **SHORT))
        with pytest.raises(ValueError, match="site 'y'"):
            nuts(eight_schools, np.full(8, np.inf), executor=executor)


def test_dask_gives_the_same_draws():
    program = """
        import numpy as np
        from distributed import Client

        import frit
        from frit import infer

        centre = frit.arange(3.0)

        def draws(**options):
            key = frit.random.key(0)
            density = lambda x: -((x["a"] - centre) ** 2).sum()
            init = {"a": np.zeros(3)}
            return infer.nuts_density(density, init, key=key, progress=False, **options).draws["a"]

        with Client(n_workers=2, host="127.0.0.1", dashboard_address=None) as client:
            print(frit.array_equal(draws(executor=client.get_executor()), draws()))
    """
    finished = processes.run(program)
    assert finished.stdout.split() == ["True"], finished.stderr


def test_no_progress_bar_is_drawn_into_a_log(capsys):
    infer.nuts(eight_schools, key=KEY, **SHORT)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_the_progress_bar_counts_every_iteration(place, monkeypatch):
    class Screen(io.StringIO):
        __module__ = "ipykernel.iostream" if place == "notebook" else __name__

        def isatty(self):
            return place == "terminal"

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    nuts(eight_schools, **SHORT)
    assert screen.getvalue() == ""
    fit = infer.nuts(eight_schools, key=KEY, **SHORT)
    shown = screen.getvalue()
    assert "warm-up" in shown
    assert "sampling" in shown
    assert "600/600" in shown
    assert f"{fit.summary().divergences} divergences" in shown


ENDLESS = """
    import pickle, signal, sys
    import frit
    from frit import distributions as dist, infer

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stderr.isatty = lambda: True

    def model():
        infer.sample("x", dist.Normal())

    def run(**options):
        return infer.nuts(model, key=frit.random.key(0), chains=3, **options)

    slow = {"step_size": 1e-3, "adapt_step_size": False}
    fit = run(warmup=int(sys.argv[1]), draws=10**7, **slow)
    count = fit.draws["x"].shape[1]
    again = run(warmup=int(sys.argv[1]), draws=count + 5, progress=False, **slow)
    resumed = run(draws=5, resume=pickle.loads(pickle.dumps(fit)), progress=False)
    is_same = frit.array_equal(resumed.draws["x"], again.draws["x"])
    print(fit.interrupted, 0 < count < 10**7, is_same)
"""


def interrupt_at(label, warmup):
    """Sends Ctrl-C once the progress bar has shown the label three times."""
    process = processes.start(ENDLESS, warmup)
    seen = ""
    while seen.count(label) < 3 and (character := process.stderr.read(1)):
        seen += character
    process.send_signal(signal.SIGINT)
    return processes.finish(process)


def test_ctrl_c_keeps_the_draws_so_far_and_the_run_can_go_on():
    finished = interrupt_at("sampling", 10)
    assert finished.stdout.split() == ["True"] * 3, finished.stderr
    assert "nuts was interrupted, and returns 3 chains of" in finished.stderr


def test_ctrl_c_in_warm_up_has_nothing_to_keep_and_is_raised():
    assert interrupt_at("warm-up", 10**9).stderr.endswith("KeyboardInterrupt\n")
