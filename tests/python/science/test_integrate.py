import pickle

import numpy as np
import pytest
import scipy.integrate
import scipy.sparse
from derivatives import check_gradient
from same_bits import assert_same_bits

import frit
from frit.integrate import IntegrationWarning, quad, solve_ivp, solve_sde

METHODS = ["RK45", "DOP853", "Radau"]


def predators(t, y, a=1.5, b=1.0):
    return [a * y[0] - b * y[0] * y[1], y[0] * y[1] - 3 * y[1]]


def arenstorf(t, y, mu=0.012277471):
    near, far = ((y[0] + mu) ** 2 + y[1] ** 2) ** 1.5, ((y[0] - 1 + mu) ** 2 + y[1] ** 2) ** 1.5
    return [
        y[2],
        y[3],
        y[0] + 2 * y[3] - (1 - mu) * (y[0] + mu) / near - mu * (y[0] - 1 + mu) / far,
        y[1] - 2 * y[2] - (1 - mu) * y[1] / near - mu * y[1] / far,
    ]


def robertson(t, y):
    slow, fast = 0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return [-slow, slow - fast, fast]


def oregonator(t, y):
    return [
        77.27 * (y[1] + y[0] * (1 - 8.375e-6 * y[0] - y[1])),
        (y[2] - (1 + y[0]) * y[1]) / 77.27,
        0.161 * (y[0] - y[2]),
    ]


PROBLEMS = {
    "predators": (predators, (0, 15), [10, 5], METHODS),
    "orbit": (arenstorf, (0, 17.06), [0.994, 0, 0, -2.00158510637908], METHODS[:2]),
    "backwards": (lambda t, y: np.cos(t) * y, (3, -2), [1.0], METHODS),
    "robertson": (robertson, (0, 1e8), [1, 0, 0], METHODS[2:]),
    "van der pol": (
        lambda t, y: [y[1], 1000 * (1 - y[0] ** 2) * y[1] - y[0]],
        (0, 1000),
        [2, 0],
        METHODS[2:],
    ),
    "oregonator": (oregonator, (0, 30), [1, 2, 3], METHODS[2:]),
}


@pytest.mark.parametrize(
    ("name", "method"), [(name, each) for name in PROBLEMS for each in PROBLEMS[name][3]]
)
def test_as_accurate_as_scipy_with_as_much_work(name, method):
    f, span, y0, methods = PROBLEMS[name]
    times = np.linspace(*span, 7)
    exact = scipy.integrate.solve_ivp(
        f, span, y0, "DOP853" if len(methods) > 1 else "LSODA", times, rtol=1e-12, atol=1e-15
    ).y
    for rtol in 1e-4, 1e-7:
        options = {"t_eval": times, "rtol": rtol, "atol": rtol * 1e-4}
        own, theirs = (
            solve(f, span, y0, method, **options)
            for solve in (solve_ivp, scipy.integrate.solve_ivp)
        )
        assert own.success is True and own.status == 0
        assert abs(own.y - exact).max() <= max(3 * abs(theirs.y - exact).max(), rtol / 2)
        assert own.nfev <= 1.5 * theirs.nfev


def test_without_times_it_gives_scipys_steps():
    own, theirs = (
        solve(predators, (0, 15), [10, 5]) for solve in (solve_ivp, scipy.integrate.solve_ivp)
    )
    np.testing.assert_allclose(own.t, theirs.t, 1e-9)
    np.testing.assert_allclose(own.y, theirs.y, 1e-7)
    assert own.nfev == theirs.nfev and own.t_events is None
    many = solve_ivp(lambda t, y: -y, (0, 1), np.ones(3000), max_step=0.01)
    assert many.y.shape == (3000, len(many.t)) and np.diff(many.t).min() > 0 and many.t[-1] == 1


def test_a_traced_solution_without_times_has_only_its_ends():
    traced = frit.jit(lambda y0: solve_ivp(predators, (0, 3), y0))(np.r_[10.0, 5])
    plain = solve_ivp(predators, (0, 3), [10, 5])
    assert_same_bits(traced.y[:, -1], plain.y[:, -1])
    assert (
        traced.y[0][-1] == plain.y[0, -1] and traced.t[0] == 0 and traced.message == plain.message
    )
    for read in lambda y: y[0, 1], np.asarray, lambda y: y.max(), frit.sum:
        with pytest.raises(TypeError, match="t_eval"):
            read(traced.y)


@pytest.mark.parametrize("method", METHODS)
def test_complex_states_trees_and_single_precision(method):
    found = solve_ivp(
        lambda t, y: 1j * y, (0, 1), np.ones((2, 1), complex), method, [0.5], rtol=1e-8, atol=1e-8
    )
    np.testing.assert_allclose(found.y, np.full((2, 1, 1), np.exp(0.5j)), 1e-6)
    start = {"x": np.ones(2, np.float32), "v": np.zeros(2, np.float32)}
    found = solve_ivp(lambda t, y: {"v": -y["x"], "x": y["v"]}, (0, 1), start, method, [1])
    np.testing.assert_allclose(
        found.y["x"], np.full((2, 1), np.cos(1), np.float32), 1e-3, strict=True
    )


@pytest.mark.parametrize("method", METHODS)
def test_gradients(method):
    def f(rates, y0, end):
        return solve_ivp(
            predators,
            (0, end),
            y0,
            method,
            end * np.r_[0, 0.4, 1],
            args=tuple(rates),
            rtol=1e-10,
            atol=1e-10,
        ).y

    check_gradient(f, np.r_[1.5, 1.0], np.r_[2.0, 1.0], np.array(1.2), order=1, step=1e-4)


def test_second_and_forward_derivatives():
    def end(k):
        return solve_ivp(lambda t, y: -k * y, (0, 2), [1.0], rtol=1e-9, atol=1e-9).y[0, -1]

    assert frit.jvp(end, (0.5,), (1.0,))[1] == pytest.approx(-2 * np.exp(-1))
    assert frit.hessian(end)(0.5) == pytest.approx(4 * np.exp(-1))


def landing(t, y, g):
    return y[0]


def summit(t, y, g):
    return y[1]


landing.terminal, landing.direction = True, -1


def throw(g, method="RK45", times=None):
    return solve_ivp(
        lambda t, y, g: [y[1], -g], (0, 100), [0, 10], method, times, [landing, summit], (g,)
    )


@pytest.mark.parametrize("method", METHODS)
def test_events(method):
    found = throw(5.0, method, [1, 3, 5])
    assert found.status == 1 and found.success and "terminal" in found.message
    np.testing.assert_allclose(found.t_events, [[4], [2]])
    np.testing.assert_allclose(found.y_events[1], [[10, 0]], atol=1e-9)
    np.testing.assert_allclose(found.y, [[7.5, 7.5], [5, -5]])


def test_events_are_traced_and_differentiated():
    assert frit.grad(lambda g: throw(g).t_events[0][0])(5.0) == pytest.approx(-20 / 25)
    batch = frit.jit(frit.vmap(lambda g: throw(g, times=np.r_[3.0])))(np.r_[5.0, 10, 0.1])
    np.testing.assert_allclose(batch.t_events[0][:, 0], [4, 2, np.nan])
    assert batch.status.tolist() == [1, 1, 0] and np.isnan(batch.y[:, 0, 0]).tolist() == [
        False,
        True,
        False,
    ]


def test_every_event_is_kept_or_it_fails():
    def swing(**options):
        return solve_ivp(
            lambda t, y: [y[1], -y[0]], (0, 200), [1, 0], events=lambda t, y: y[0], **options
        )

    assert len(swing().t_events[0]) == 64
    assert "max_events" in swing(max_events=5).message


@pytest.mark.parametrize("method", METHODS)
def test_failures_end_and_say_so(method):
    for f in lambda t, y: y * y, lambda t, y: y * np.nan, lambda t, y: frit.sqrt(0.5 - t) * y:
        found = solve_ivp(f, (0, 2), [1.0], method, [0.25, 1.5])
        assert (
            (found.success, found.status) == (False, -1)
            and len(found.t) < 2
            and "too small" in found.message
        )
    assert (
        "max_steps" in solve_ivp(robertson, (0, 1e9), [1, 0, 0], method, [1], max_steps=20).message
    )


def test_members_take_their_own_steps_and_fail_alone():
    def end(y0, rate):
        found = solve_ivp(lambda t, y: rate * y * y, (0, 1), y0, t_eval=[1.0])
        return found.y[0], found.success, found.nfev

    starts = np.r_[-50, 0.1, 3, np.nan, 0.9]
    batch = frit.jit(frit.vmap(end, (0, None)))
    found, succeeded, calls = batch(starts, 1.0)
    assert succeeded.tolist() == [True, True, False, False, True] and len(set(calls.tolist())) == 5
    assert_same_bits(found[:2], [frit.jit(end)(each, 1.0)[0] for each in starts[:2]])
    slope = frit.grad(lambda rate: frit.where(succeeded, batch(starts, rate)[0], 0).sum())(1.0)
    assert slope == pytest.approx(sum((y / (1 - y)) ** 2 for y in starts[[0, 1, 4]]), 0.02)


def test_an_ensemble_runs_in_vector_lanes():
    ensemble = frit.vmap(lambda y0: solve_ivp(predators, (0, 5), y0, t_eval=np.arange(5.0)).y)
    assert {loop.form for loop in frit.explain(frit.jit(ensemble), np.ones((1000, 2))).loops} == {
        "lane-wise"
    }


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"t_eval": [0.5, 0.2]}, ValueError),
        ({"t_eval": [2]}, ValueError),
        ({"method": "BDF"}, ValueError),
        ({"atol": -1}, ValueError),
        ({"max_step": 0}, ValueError),
        ({"atol": [1, 2, 3]}, ValueError),
        ({"fun": lambda t, y: y[:1]}, ValueError),
        ({"t_span": (0, np.nan)}, ValueError),
        ({"fun": lambda t, y: 1j * y}, TypeError),
        ({"t_span": (1e9, 1e9 + 5), "y0": np.ones(2, np.float32)}, ValueError),
        ({"rtoll": 1}, TypeError),
    ],
)
def test_bad_arguments(options, error):
    with pytest.raises(error):
        solve_ivp(**{"fun": predators, "t_span": (0, 1), "y0": [1, 1], **options})


def growth(key, sigma=0.3, **options):
    return solve_sde(
        lambda t, y: 0.5 * y, lambda t, y: sigma * y, (0, 1), [1.0], key=key, dt=0.01, **options
    )


def test_paths_have_the_right_moments_and_derivatives():
    keys = frit.random.split(frit.random.key(0), 20000)

    def ends(sigma):
        return frit.vmap(lambda key: growth(key, sigma).y[0, -1])(keys)

    assert ends(0.3).mean() == pytest.approx(np.exp(0.5), 0.01)
    assert frit.grad(lambda sigma: (ends(sigma) ** 2).mean())(0.3) == pytest.approx(
        0.6 * np.exp(1.09), 0.08
    )
    mixing = np.array([[1.0, 0, 1], [1, 1, 0]])
    mixed = frit.vmap(
        lambda key: solve_sde(
            lambda t, y: 0, lambda t, y: mixing, (0, 1), [0, 0], key=key, dt=0.3, t_eval=[0.5]
        ).y[:, 0]
    )
    np.testing.assert_allclose(np.cov(mixed(keys).T), mixing @ mixing.T / 2, 0.05)


def test_a_path_does_not_depend_on_the_times_that_are_kept():
    key = frit.random.key(1)
    whole = growth(key)
    assert whole.y.shape == (1, 101) and whole.nfev == 100
    np.testing.assert_allclose(growth(key, t_eval=[0.3, 1]).y, whole.y[:, [30, 100]], 1e-12)
    assert_same_bits(frit.jit(growth)(key).y[:, -1], whole.y[:, -1])
    assert not growth(key, np.inf).success
    with pytest.raises(ValueError, match="dt"):
        solve_sde(predators, predators, (0, 1), [1, 1], key=key, dt=0)


@pytest.mark.parametrize(
    ("f", "a", "b", "expected"),
    [
        (np.sin, 0, np.pi, 2),
        (lambda x: np.exp(-x * x), -np.inf, np.inf, np.pi**0.5),
        (lambda x: x**-2, np.inf, 1, -1),
        (np.exp, -np.inf, 0, 1),
        (lambda x: (1 - x * x) ** -0.5, -1, 1, np.pi),
        (np.log, 0, 1, -1),
        (lambda x: x**-1.1 / 10, 1, np.inf, 1),
        (lambda x: x**-0.75, 0, 1, 4),
        (lambda x: np.cos(100 * x), 0, 1, np.sin(100) / 100),
        (lambda x: 1.0 if x < 0.3 else 0.0, 0, 1, 0.3),
        (lambda x: 1 / x, 0, 0, 0),
        (lambda x: np.exp(1j * x) * np.arange(2), 0, np.pi, [0, 2j]),
    ],
)
def test_quad(f, a, b, expected):
    value, error = quad(f, a, b)
    assert abs(value - np.asarray(expected)).max() <= error + 1e-12 < 1e-7


def test_quad_is_differentiated_batched_and_honest():
    check_gradient(
        lambda k, a, b: quad(lambda x, k: frit.exp(k * x * x), a, b, (k,))[0],
        *map(np.array, (0.7, -0.2, 1.1)),
    )
    values = frit.vmap(lambda p: quad(lambda x: x**p, 0, 1)[0])(np.r_[1.0, -1, 3])
    np.testing.assert_allclose(values, [0.5, np.nan, 0.25])
    assert quad(lambda x: abs(x - 0.3) ** -0.5, 0, 1, points=[0.3])[0] == pytest.approx(
        2 * (0.3**0.5 + 0.7**0.5)
    )
    with pytest.warns(IntegrationWarning):
        assert np.isnan(quad(lambda x: 1 / x, 0, 1)[0])


def test_a_solve_inside_a_model():
    times = np.linspace(0, 2, 9)

    def model():
        rate = frit.infer.sample("rate", frit.distributions.LogNormal(0, 1))
        path = solve_ivp(lambda t, y: -rate * y, (0, 2), [1.0], t_eval=times).y[0]
        frit.infer.sample("seen", frit.distributions.Normal(path, 0.02), obs=np.exp(-1.3 * times))

    assert frit.infer.nuts(model, key=frit.random.key(0)).draws["rate"].mean() == pytest.approx(
        1.3, 0.02
    )


@pytest.mark.parametrize("method", METHODS)
def test_derivatives_of_a_solution_that_stands_still(method):
    def end(y0, size):
        def forced(t, y):
            return size * np.sin(3 * t) - y

        return solve_ivp(forced, (0, 5), y0, method, [5], rtol=1e-8, atol=1e-8).y[0]

    in_start, in_size = frit.grad(end, (0, 1))(0.0, 0.0)
    assert in_start == pytest.approx(np.exp(-5), 1e-5)
    assert in_size == pytest.approx((np.sin(15) - 3 * np.cos(15) + 3 * np.exp(-5)) / 10, 1e-5)
    assert frit.value_and_grad(end)(1.0, 1.0)[0] == end(1.0, 1.0)


def test_the_derivative_of_an_integrand_that_is_zero():
    slope = frit.grad(lambda a: quad(lambda x: a * np.sin(20 * x) ** 2, 0, 10)[0])(0.0)
    assert slope == pytest.approx(5 - np.sin(400) / 80)


def spring(t, y):
    return [y[1], -y[0]]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_without_times(method):
    def end(y0):
        return solve_ivp(spring, (0, 2), y0, method, rtol=1e-6).y[0, -1]

    start = np.r_[1.0, 0]
    assert end(start) == pytest.approx(np.cos(2), 1e-4)
    np.testing.assert_allclose(frit.grad(end)(start), [np.cos(2), np.sin(2)], 1e-4)


@pytest.mark.parametrize("start", [0, 1e-300])
def test_radau_leaves_a_point_where_the_jacobian_is_unbounded(start):
    def tanks(t, y):
        return [1 - np.sqrt(y[0]), np.sqrt(y[0]) - np.sqrt(y[1])]

    for f, y0 in (lambda t, y: 1 - np.sqrt(y), [start]), (tanks, [start] * 2):
        found = solve_ivp(f, (0, 1), y0, "Radau")
        assert found.success
        np.testing.assert_allclose(found.y[:, -1], [0.48761, 0.21757][: len(y0)], 1e-3)


def test_derivatives_in_time_at_the_start():
    assert frit.grad(lambda end: solve_ivp(spring, (0, end), [1, 2]).y[0, -1])(0.0) == 2

    def position(t):
        return solve_ivp(spring, (0, 2), [1, 2], t_eval=[t], rtol=1e-6).y[0, 0]

    assert frit.hessian(position)(0.0) == pytest.approx(-1, 1e-3)


def test_a_traced_span_with_a_nan_fails_alone():
    def swing(start, end):
        return solve_ivp(spring, (start, end), [1, 0], t_eval=[end])

    found = frit.vmap(swing)(np.r_[0, np.nan, 0], np.r_[1, 1, np.nan])
    assert found.success.tolist() == [True, False, False]
    np.testing.assert_allclose(found.y[:, 0, 0], [np.cos(1), np.nan, np.nan], 1e-3)


@pytest.mark.parametrize("method", ["RK45", "DOP853"])
@pytest.mark.parametrize(("span", "t_eval"), [((0, 10), None), ((3, -4), [1.0])])
def test_dense_output(method, span, t_eval):
    own, theirs = (
        solve(spring, span, [1, 0], method, t_eval, dense_output=True).sol
        for solve in (solve_ivp, scipy.integrate.solve_ivp)
    )
    for t in np.linspace(*span, 9), 0.5:
        np.testing.assert_allclose(
            pickle.loads(pickle.dumps(own))(t), theirs(t), atol=1e-9, strict=True
        )
    assert (own.t_min, own.t_max) == (theirs.t_min, theirs.t_max)
    with pytest.raises(frit.TracerError, match="t_eval"):
        frit.jit(lambda y0: solve_ivp(spring, span, y0, dense_output=True))(np.ones(2))


def test_scipys_other_ways_to_state_a_problem():
    found = solve_ivp(
        lambda t, y: -y[::-1, :],
        (0, 1),
        [1, 1],
        scipy.integrate.Radau,
        vectorized=True,
        jac=scipy.sparse.csr_array([[0.0, -1], [-1, 0]]),
    )
    assert found.sol is None and found.y[0, -1] == pytest.approx(np.exp(-1), 1e-3)


@pytest.mark.parametrize(
    ("integral", "slope"),
    [
        (lambda b: quad(frit.floor, 0, b), 2),
        (lambda b: quad(lambda x: x * x / frit.sqrt(b * b - x * x), 0, b), 1.25 * np.pi),
        (
            lambda b: quad(lambda x: frit.where(x < 3, 1, 5) * frit.exp(-x), b, np.inf),
            -np.exp(-2.5),
        ),
        (lambda b: quad(lambda x: frit.log(b - x), 0, b), np.log(2.5)),
        (lambda b: quad(lambda x: (b - x) ** -0.5 + (x > 1), b, 0), -(2.5**-0.5) - 1),
        (lambda b: quad(lambda x: frit.where(x < b, 1.0, 0), 0, 4, points=[b]), 1),
    ],
)
def test_derivatives_in_a_limit_past_jumps_and_at_singularities(integral, slope):
    assert frit.grad(lambda b: integral(b)[0])(2.5) == pytest.approx(slope)
