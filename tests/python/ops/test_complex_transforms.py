"""Complex values under jit, control flow, vmap and derivatives."""

import numpy as np
import pytest
from against_numpy import assert_same, sample
from complex_numbers import complex_sample

import frit


def test_jit_traces_complex_numbers_weakly_and_updates_arguments(engine):
    captured = frit.asarray([1j, 2], frit.complex64)

    @frit.jit
    def rotate(z, factor):
        z *= factor
        z.imag[0] = 0
        return abs(z), z + captured

    z = frit.asarray([3 + 4j, 1], frit.complex64)
    assert_same(rotate(z, 1j), [np.float32([4, 1]), np.complex64([-4 + 1j, 2 + 1j])])
    captured[1] = 5j
    assert_same(rotate(z, 2 + 0j)[1], np.complex64([-8 + 1j, 7j]))
    assert_same(z, np.complex64([-8, 2j]))
    assert rotate.cache_size() == 1


def escape_time(c):
    return frit.while_loop(
        lambda state: (abs(state[1]) <= 2) & (state[0] < 60),
        lambda state: (state[0] + 1, state[1] ** 2 + c),
        (0, 0j),
    )[0]


def test_the_mandelbrot_set_is_one_lane_wise_kernel():
    points = (np.linspace(-2, 0.5, 41)[:, None] + 1j * np.linspace(-1, 1, 37)).ravel()

    def in_python(c):
        count, z = 0, 0j
        while abs(z) <= 2 and count < 60:
            count, z = count + 1, z * z + c
        return count

    counts = frit.jit(frit.vmap(escape_time))
    frit.set_engine("compiled")
    assert counts(points).tolist() == [in_python(c) for c in points.tolist()]
    report = frit.explain(counts, points)
    assert "loop 0: lane-wise" in str(report)
    assert (report.launches, report.temporary_bytes) == (1, 0)
    assert "complex" not in report.graph


def test_a_carry_that_starts_as_a_number_becomes_complex(engine):
    z = frit.asarray(1 + 1j, frit.complex64)
    assert_same(frit.fori_loop(0, 4, lambda _, total: total * z, 1), np.complex64(-4))
    with pytest.raises(TypeError, match=r"float64\[2\].*complex128\[2\]"):
        frit.fori_loop(0, 4, lambda _, x: x * 1j, frit.ones(2))


def test_scan_and_cond(engine):
    z = complex_sample((6, 2))
    last, (steps, sizes) = frit.scan(
        lambda s, x: (s * x, (s * x, abs(x))), frit.ones(2, complex), z
    )
    assert_same([last, steps, sizes], [z.prod(0), z.cumprod(0), abs(z)], 1e-14)

    def choose(flag, z):
        slow = lambda z: (frit.fori_loop(0, 2, lambda _, w: w * 1j, z), 1.0)  # noqa: E731
        return frit.cond(flag, slow, lambda z: (z.conj(), 2j), z)

    assert_same(choose(True, z), [-z, np.complex128(1)])
    assert_same(
        frit.vmap(choose)(np.array([False, True]), z[:2])[0], np.stack([z[0].conj(), -z[1]])
    )


def test_vmap_over_any_axis():
    z, x = complex_sample((3, 4)), sample(4)
    found = frit.vmap(lambda z, x, w: (z * x + w, x), (1, 0, None), (1, 0))(z, x, 2j)
    assert_same(found, [z * x + 2j, x])


def mixed(np, z, x):
    return np.sin(z) * z.conj() * x, np.abs(z) * x


def test_derivatives_follow_the_convention_of_jax():
    jax = pytest.importorskip("jax", reason="JAX is the reference")
    z, x = complex_sample(3), sample(3)
    dz, dx = complex_sample(3, seed=1), sample(3, seed=1)

    def derivatives(library, np):
        def f(z, x):
            return mixed(np, z, x)

        return [
            *library.grad(lambda z, x: f(z, x)[0].imag.sum(), argnums=(0, 1))(z, x),
            *library.jvp(f, (z, x), (dz, dx))[1],
            *library.vjp(f, z, x)[1]((dz, dx)),
            library.jacfwd(lambda x: f(z, x)[0])(x),
            library.jacrev(lambda z: f(z, x)[1])(z),
        ]

    with jax.enable_x64():
        assert_same(derivatives(frit, frit), derivatives(jax, jax.numpy), 1e-13, 1e-15)


def test_the_jacobian_of_a_holomorphic_function():
    z = complex_sample(3)
    for jacobian in (frit.jacfwd, frit.jacrev):
        assert_same(jacobian(frit.exp)(z), np.diag(np.exp(z)), 1e-14)


def test_gradients_through_loops_and_custom_rules():
    @frit.custom_vjp
    def cube(z):
        return z**3

    cube.defvjp(lambda z: (z**3, z), lambda z, cotangent: (3 * z**2 * cotangent,))

    def f(z):
        product = frit.fori_loop(0, 3, lambda _, w: w * z, 1j)
        return (cube(z) * 2j + product + frit.stop_gradient(z)).real

    z = 0.5 - 1.25j
    assert complex(frit.grad(f)(z)) == pytest.approx(9j * z**2)


def test_numpy_gets_a_complex_value_only_without_its_derivative():
    with pytest.raises(frit.TracerError, match="lose its derivative"):
        frit.grad(lambda x: (x * np.asarray(x * 1j)).imag)(2.0)
    assert frit.grad(lambda x: (x * np.asarray(frit.stop_gradient(x * 1j))).imag)(2.0) == 2


def test_a_gradient_needs_a_real_result():
    with pytest.raises(TypeError, match="real part"):
        frit.grad(frit.exp)(1j)
