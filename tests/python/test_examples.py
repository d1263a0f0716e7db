import importlib

import pytest

import frit
from frit.bench.programs import asian_option, kalman, lorenz, mandelbrot

NAMES = ["asian_option", "grad_loop", "heat", "kalman", "lorenz", "lyapunov", "mandelbrot"]


@pytest.mark.parametrize("name", NAMES)
def test_an_example_passes_its_own_check(name):
    assert importlib.import_module(f"frit.examples.{name}").main() == 0


@pytest.mark.parametrize("name", ["digits", "fit_ode", "spectral_flow"])
def test_an_example_passes_its_own_check_and_draws(name, tmp_path):
    picture = tmp_path / "out" / "picture.png"
    assert importlib.import_module(f"frit.examples.{name}").main(picture) == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_chaotic_examples_have_numpys_bits():
    grid = mandelbrot.inputs(0.01)
    assert frit.array_equal(mandelbrot.mandelbrot(**grid), mandelbrot.escape_times(**grid))
    start = lorenz.inputs(0.001)["start"]
    assert frit.array_equal(lorenz.lorenz.integrate(start), lorenz.integrate_in_numpy(start))


def test_the_delta_stores_no_path():
    paths, key = 10**6, frit.random.key(0)
    report = frit.explain(asian_option.price_and_delta, frit.float32(100), key, paths)
    assert report.temporary_bytes <= 4 * 4 * paths
    assert {loop.form for loop in report.loops} == {"lane-wise"}


def test_the_filters_gradient_is_one_native_function():
    report = frit.explain(kalman.likelihood_and_gradient, *kalman.inputs(1).values())
    assert {loop.form for loop in report.loops} == {"single kernel"}
    assert "matrix_product" not in report.graph
