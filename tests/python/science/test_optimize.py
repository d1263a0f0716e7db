import pickle

import numpy as np
import pytest
import scipy.optimize
from derivatives import check_gradient, sample
from hard_problems import PROBLEMS

import frit
from frit import optimize
from frit.optimize import Bounds, brentq, least_squares, minimize, root


def rosenbrock(x, a=1.0):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (a - x[:-1]) ** 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["trf", "lm", "BFGS", "L-BFGS-B"])
def test_it_solves_as_many_hard_problems_as_scipy(method):
    frit.set_engine("reference")

    def solved(library, xp):
        for name, (f, start, least) in PROBLEMS.items():

            def cost(x, f=f):
                return np.sum(xp.asarray(f(x)) ** 2)

            start = np.asarray(start, float)
            found = (
                library.least_squares(f, start, method=method)
                if method.islower()
                else library.minimize(cost, start, method=method)
            )
            if cost(found.x) <= least * (1 + 1e-4) + 1e-7:
                yield name

    own, theirs = set(solved(optimize, frit)), set(solved(scipy.optimize, np))
    assert len(own) >= len(theirs) >= 10, theirs - own


@pytest.mark.parametrize(
    "name",
    [
        "rosenbrock",
        "powell badly scaled",
        "helical valley",
        "powell singular",
        "broyden tridiagonal",
    ],
)
def test_roots(name):
    f, start, _ = PROBLEMS[name]
    found = root(f, start)
    assert found.success is True and abs(found.fun).max() < 1e-12


def test_a_fit_has_nists_certified_digits():
    # Misra1a, from NIST's Statistical Reference Datasets.
    x = np.array(
        [
            77.6,
            114.9,
            141.1,
            190.8,
            239.9,
            289.0,
            332.8,
            378.4,
            434.8,
            477.3,
            536.8,
            593.1,
            689.1,
            760.0,
        ]
    )
    y = np.array(
        [
            10.07,
            14.73,
            17.94,
            23.93,
            29.61,
            35.18,
            40.02,
            44.82,
            50.76,
            55.05,
            61.01,
            66.40,
            75.47,
            81.78,
        ]
    )
    found, covariance = optimize.curve_fit(
        lambda x, a, b: a * (1 - np.exp(-b * x)), x, y, [500, 1e-4]
    )
    np.testing.assert_allclose(found, [238.94212918, 5.5015643181e-4], 1e-7)
    np.testing.assert_allclose(np.diag(covariance) ** 0.5, [2.7070075241, 7.2668688436e-6], 1e-6)


def test_an_ill_conditioned_fit_keeps_its_digits():
    for degree in 5, 9:
        powers = np.linspace(1, 3, 30)[:, None] ** np.arange(degree + 1)
        found = least_squares(lambda c: powers @ (c - 1), np.zeros(degree + 1), gtol=None)  # noqa: B023
        np.testing.assert_allclose(found.x, 1, 1e-5)


@pytest.mark.parametrize("n", [2, 30])
def test_bounds(n):
    bounds = [(None, 0.5), *[(-1, None)] * (n - 2), (0.3, 0.3) if n > 2 else (0, 2)]
    own, theirs = (
        each(rosenbrock, np.zeros(n), method="L-BFGS-B", bounds=bounds, tol=1e-12)
        for each in (minimize, scipy.optimize.minimize)
    )
    assert own.success and own.fun == pytest.approx(theirs.fun, 1e-7) and own.x[0] == 0.5
    a, b = sample(2 * n, n), sample(2 * n, seed=1)
    fit = least_squares(lambda x: a @ x - b, np.zeros(n), bounds=(0, np.inf))
    np.testing.assert_allclose(fit.x, scipy.optimize.nnls(a, b)[0], atol=1e-7)
    assert fit.active_mask.tolist() == [-(x == 0) for x in fit.x.tolist()]


@pytest.mark.parametrize("loss", ["soft_l1", "huber", "cauchy", "arctan"])
def test_robust_losses(loss):
    t = np.linspace(0, 1, 20)
    y = 2 * t + 0.1 * sample(20) + 5 * (t == 1)
    own, theirs = (
        each(lambda p: p[0] * t + p[1] - y, [1, 0], loss=loss, f_scale=0.2, ftol=1e-14)
        for each in (least_squares, scipy.optimize.least_squares)
    )
    np.testing.assert_allclose(own.x, theirs.x, atol=1e-5)
    assert own.cost == pytest.approx(theirs.cost)


SOLVERS = {
    "minimize": lambda a: (
        minimize(lambda x: frit.sum(frit.exp(x) - a * x) + x[0] * x[1] / 4, [0, 0], tol=1e-11).x
    ),
    "bounded": lambda a: (
        minimize(
            lambda x: frit.sum(frit.exp(x) - a * x) + x[0] * x[1] / 4,
            [0, 0],
            bounds=Bounds(a / 2 - 0.6),
            tol=1e-15,
        ).x
    ),
    "least_squares": lambda a: (
        least_squares(
            lambda x: [x[0] ** 2 - a[0], x[0] * x[1] - 1, x[1] - a[1]],
            [1, 1],
            ftol=0,
            xtol=1e-14,
            gtol=0,
        ).x
    ),
    "root": lambda a: root(lambda x: x**3 + x[::-1] * a - 1, [1, 0]).x,
    "brentq": lambda a: brentq(lambda x, b: x * frit.exp(a[0] * x) - b, 0, 5, (a[1],)),
    "custom_root": lambda a: frit.custom_root(
        lambda x: x - frit.cos(x) / a,
        np.zeros(2),
        lambda f, x: frit.fori_loop(0, 200, lambda _, x: x - f(x) / 2, x),
    ),
}


@pytest.mark.parametrize("name", SOLVERS)
def test_derivatives_at_the_solution(name):
    f, a = SOLVERS[name], np.r_[1.5, 3.0]
    check_gradient(f, a, step=1e-3, tolerance=2e-5)
    np.testing.assert_allclose(frit.jacfwd(f)(a), frit.jacobian(f)(a), atol=1e-12)
    batch = np.stack([a, a + 0.1])
    np.testing.assert_allclose(
        frit.jacobian(lambda x: frit.vmap(f)(x)[1])(batch)[..., 1, :],
        frit.jacobian(f)(batch[1]),
        atol=1e-9,
    )


def test_a_warm_start_has_the_right_gradient():
    def solution(a, start):
        return minimize(lambda x: frit.sum((x - a * a) ** 2), start, method="L-BFGS-B").x.sum()

    for n in 1, 600:
        in_a, in_start = frit.grad(solution, (0, 1))(2.0, np.full(n, 4.0))
        assert in_a == pytest.approx(4 * n) and not in_start.any()


def test_trees_and_given_derivatives():
    found = minimize(
        lambda p: frit.sum((p["w"] - p["b"]) ** 2) + (p["b"] - 2) ** 2,
        {"w": np.zeros((2, 2)), "b": 0.0},
    )
    np.testing.assert_allclose(found.x["w"], np.full((2, 2), 2.0), 1e-4)

    def on_host(x):
        return frit.pure_callback(
            lambda x: (scipy.optimize.rosen(x), scipy.optimize.rosen_der(x)), (0.0, x), x
        )

    np.testing.assert_allclose(
        frit.jit(lambda a: minimize(lambda x: on_host(a * x), [0, 0], jac=True).x)(1.0), 1, 1e-4
    )
    assert minimize(rosenbrock, np.zeros(3, np.float32)).x.dtype == np.float32


def test_failures_end_and_say_so():
    for method in "BFGS", "L-BFGS-B":
        for f in lambda x: -x.sum(), lambda x: x.sum() * np.nan, lambda x: -(x @ x):
            assert minimize(f, [1, 1], method=method).success is False
    assert "ran out" in minimize(rosenbrock, [0, 0], options={"maxiter": 2}).message
    assert "no root" in root(lambda x: x * x + 1, 1).message
    assert not root(*PROBLEMS["freudenstein and roth"][:2]).success
    assert least_squares(frit.log, -1).status == -1
    assert least_squares(*PROBLEMS["wood"][:2], max_nfev=3).status == 0
    with pytest.raises(ValueError, match="different signs"):
        brentq(frit.exp, 0, 1)
    with pytest.raises(RuntimeError, match="maxiter"):
        brentq(lambda x: x**3 - 2, 0, 9, maxiter=2)


@pytest.mark.parametrize(
    "solve",
    [lambda a: root(lambda x: x * x - a, 1.0).x[0], lambda a: brentq(lambda x: x * x - a, 0, 9)],
)
def test_a_failing_member_spoils_no_other(solve):
    def total(scale, used):
        return frit.where(used, frit.vmap(solve)(scale * np.r_[4, -1, np.nan, 9]), 0).sum()

    value, slope = frit.jit(frit.value_and_grad(total))(1.0, np.r_[True, False, False, True])
    assert (value, slope) == pytest.approx((5, 2.5))
    assert np.isnan(frit.grad(total)(1.0, np.r_[True, True, False, True]))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x**3 - 2,
        lambda x: np.exp(x) - 30,
        lambda x: (x - 1) ** 3,
        lambda x: np.sign(x - 2),
        lambda x: x,
    ],
)
def test_brentq_needs_about_scipys_steps(f):
    (own, details), (theirs, other) = (
        each(f, 0, 5, full_output=True, maxiter=300) for each in (brentq, scipy.optimize.brentq)
    )
    assert (
        own == pytest.approx(theirs, abs=1e-11)
        and details.function_calls <= 1.3 * other.function_calls + 1
    )


def test_gradient_methods():
    start, slopes = {"w": np.r_[1.0, -2]}, [{"w": np.r_[0.5, -4]}, {"w": np.r_[1.0, 2]}]
    first, second = (each["w"] for each in slopes)
    mean, square = (0.09 * first + 0.1 * second) / 0.19, (0.999 * first**2 + second**2) / 1.999
    for method, moved in (
        (optimize.sgd(0.1, 0.5), 1.5 * first + second),
        (optimize.adam(0.1), np.sign(first) + mean / square**0.5),
    ):
        parameters, state = start, method.init(start)
        for slope in slopes:
            changes, state = frit.jit(method.update)(slope, state)
            parameters = optimize.apply_updates(parameters, changes)
        np.testing.assert_allclose(parameters["w"], start["w"] - 0.1 * moved, 1e-7)


def test_results_are_pickled():
    found = pickle.loads(pickle.dumps(root(lambda x: x - 2, 0)))
    assert (
        found.x.tolist() == [2] and found.message == found["message"] == "The solution converged."
    )


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: minimize(lambda x: x, [0, 0]), ValueError),
        (lambda: minimize(rosenbrock, []), ValueError),
        (lambda: minimize(rosenbrock, [0, 0], method="Powell"), ValueError),
        (lambda: minimize(rosenbrock, [0, 0], bounds=[(1, 0)] * 2), ValueError),
        (lambda: minimize(rosenbrock, [0, 0], options={"eps": 1}), TypeError),
        (lambda: minimize(rosenbrock, [1j]), TypeError),
        (lambda: least_squares(frit.sin, [2], bounds=(0, 1)), ValueError),
        (lambda: least_squares(frit.sin, [2], x_scale=0), ValueError),
        (lambda: minimize(rosenbrock, [0, 0], constraints={"type": "eq"}), ValueError),
        (lambda: optimize.curve_fit(lambda t, a: a * t, [1, 2], [[1], [2]]), ValueError),
        (lambda: root(lambda x: x[:1], [0, 0]), ValueError),
        (lambda: brentq(frit.sin, [0, 1], 2), ValueError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error):
        call()


def test_a_corner_as_high_as_the_start_is_no_minimum():
    found = minimize(rosenbrock, [0.5, 0.5], bounds=[(0, 0.5)] * 2)
    np.testing.assert_allclose(found.x, [0.5, 0.25], 1e-5)


def test_a_descent_that_overflows_is_no_success():
    assert not minimize(lambda x: -frit.exp(x[0]), [0], method="L-BFGS-B").success


def decay(t, a, b):
    return a * np.exp(-b * t)


TIMES = np.linspace(0, 4, 12)
SEEN = decay(TIMES, 3, 0.7) + 0.01 * sample(12)


@pytest.mark.parametrize(("second", "volt"), [(1e-9, 1e-20), (1e9, 1e9)])
def test_units_do_not_change_a_fit(second, volt):
    units = np.r_[volt, 1 / second]
    expected = optimize.curve_fit(decay, TIMES, SEEN)[0]
    found = optimize.curve_fit(decay, TIMES * second, SEEN * volt, units)[0]
    np.testing.assert_allclose(found / units, expected, 1e-7)
    fit = least_squares(
        lambda p: decay(TIMES * second, *p) / volt - SEEN, units, x_scale=units, gtol=None
    )
    np.testing.assert_allclose(fit.x / units, expected, 1e-6)


def test_a_large_unknown_does_not_hide_a_small_one():
    def equations(x):
        return [x[0] / 1e9 - 1, x[1] ** 2 - 2]

    for solve in root, least_squares:
        np.testing.assert_allclose(solve(equations, [1e9, 1]).x, [1e9, 2**0.5], 1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"sigma": np.eye(12) + 0.1, "absolute_sigma": True},
        {
            "jac": lambda t, a, b: np.stack([decay(t, 1, b), -t * decay(t, a, b)], 1),
            "sigma": 1 + TIMES,
        },
        {"ydata": np.where(TIMES > 3, np.nan, SEEN), "nan_policy": "omit", "sigma": 1 + TIMES},
        {"f": lambda t, a, b, *, c=0: decay(t, a, b), "check_finite": False, "method": "dogbox"},
    ],
)
def test_curve_fit_takes_scipys_options(options):
    own, theirs = (
        each.curve_fit(**{"f": decay, "xdata": TIMES, "ydata": SEEN, **options})
        for each in (optimize, scipy.optimize)
    )
    for found, expected in zip(own, theirs, strict=True):
        np.testing.assert_allclose(found, expected, 1e-4)


def test_summaries(capsys):
    minimize(rosenbrock, [0, 0], options={"disp": True})
    least_squares(frit.sin, [1], verbose=1)
    assert capsys.readouterr().out.count("evaluations") == 2
    assert brentq(frit.sin, 3, 4, full_output=True)[1].flag == "converged"


def test_the_least_value_has_a_derivative_where_the_minimum_is_not_unique():
    def valley(a):
        return minimize(lambda x: (x.sum() - a) ** 2 + a * a, [0, 0]).fun

    def misfit(a):
        return least_squares(lambda x: [x.sum() - a, x.sum() + a], [0, 0]).cost

    for f in valley, misfit:
        assert frit.grad(f)(1.5) == pytest.approx(3, 1e-5)
    check_gradient(
        lambda a: (
            minimize(
                lambda x: frit.sum(frit.exp(x) - a * x),
                [0, 0],
                bounds=Bounds(a / 2 - 0.6),
                tol=1e-15,
            ).fun
        ),
        np.r_[1.5, 4.0],
        step=1e-3,
        tolerance=2e-5,
    )
    assert np.isnan(frit.grad(lambda a: minimize(lambda x: a * x[0], [0]).fun)(1.0))


def test_a_complex_root_of_a_function_that_is_not_holomorphic():
    def height(a):
        return frit.custom_root(
            lambda z: z + z.conj() / 2 - a * (1 + 1j), 1j, lambda f, z: a * (1 / 1.5 + 2j)
        ).imag

    assert frit.grad(height)(1.0) == pytest.approx(2)


BADLY_SCALED = {
    "tiny": (lambda x: 1e-200 * (x - 1), [3.0], [1]),
    "huge": (lambda x: 1e200 * (x**3 - 1), [3.0], [1]),
    "tiny in float32": (lambda x: 1e-25 * (x**3 - 1), np.float32([3]), [1]),
    "large equation": (lambda x: [1e17 * (x[0] - 1), x[1] ** 2 - 9], [1.0, 20], [1, 3]),
    "small equation": (lambda x: [x[0] ** 2 - 4, 1e-20 * (x[1] ** 3 - 27)], [1.0, 20], [2, 3]),
    "large unknown": (lambda x: [x[0] - 1e15, x[1] ** 2 - 0.01], [1e15, 2], [1e15, 0.1]),
    "small unknown": (lambda x: x**2 - 1e-40, [1e-18], [1e-20]),
    "mixed unknowns": (lambda x: [x[0] - 1, x[1] ** 2 - 1e-40], [2, 1e-18], [1, 1e-20]),
}


@pytest.mark.parametrize("name", BADLY_SCALED)
def test_a_root_is_found_at_any_scale(name):
    fun, start, expected = BADLY_SCALED[name]
    found = root(fun, start)
    assert found.success
    np.testing.assert_allclose(found.x, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("fun", "start"),
    [
        (frit.exp, [3.0]),
        (frit.exp, np.float32([3])),
        (lambda x: frit.exp(-x * x), [20.0]),
        (lambda x: [1e17 * (x[0] - 1), x[1] ** 2 + 1], [3.0, 2]),
        (lambda x: [x[0] - 1e15, x[1] ** 2 + 1], [1e15, 2]),
        (lambda x: (1e18 * x) ** 2 + 1, [1e-18]),
    ],
)
def test_no_scale_makes_a_root_where_there_is_none(fun, start):
    assert not root(fun, start).success


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("start", [0, 1e-3, 0.3])
def test_a_root_at_zero_is_found_among_rounding_errors(start, dtype):
    found = root(lambda x: frit.sin(x + np.pi), np.array([start], dtype))
    assert found.success and abs(found.x[0]) < 4 * np.finfo(dtype).eps


def test_each_member_of_a_batch_of_roots_has_its_own_scale():
    def cube_root(a, scale):
        return root(lambda x: scale * (x**3 - a), [3.0]).x[0]

    both = frit.vmap(frit.value_and_grad(cube_root), in_axes=(None, 0))
    values, slopes = frit.jit(both)(8.0, np.array([1e-200, 1, 1e200]))
    assert frit.allclose(values, 2) and frit.allclose(slopes, 1 / 12)


@pytest.mark.parametrize(("size", "dtype"), [(1e-170, np.float64), (1e-24, np.float32)])
def test_a_fit_to_data_whose_squares_underflow(size, dtype):
    t = np.linspace(0, 1, 20, dtype=dtype)
    found, _ = optimize.curve_fit(
        lambda t, a, k: a * frit.exp(-k * t),
        t,
        3 * size * np.exp(-2 * t),
        np.array([size, 1], dtype),
    )
    np.testing.assert_allclose(found, [3 * size, 2], rtol=1e-4)
