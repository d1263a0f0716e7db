import gc
import weakref

import numpy as np
import pytest
import scipy.special

import frit


@frit.custom_vjp
def bessel(x):
    return frit.pure_callback(scipy.special.j0, x, x)


bessel.defvjp(
    lambda x: (bessel(x), x), lambda x, g: (-g * frit.pure_callback(scipy.special.j1, x, x),)
)


def test_a_callback_works_under_every_transformation(engine):
    x = np.linspace(0, 3, 6).reshape(2, 3)
    for f in bessel, frit.jit(bessel), frit.jit(frit.vmap(bessel, 1, 1)):
        assert f(x).tolist() == scipy.special.j0(x).tolist()
        assert frit.grad(lambda x, f=f: f(x).sum())(x).tolist() == (-scipy.special.j1(x)).tolist()
    assert frit.fori_loop(0, 2, lambda _, x: bessel(x), 1.0) == scipy.special.j0(
        scipy.special.j0(1)
    )


def test_trees_and_dtypes(engine):
    def f(tree, label):
        assert type(tree["z"]) is np.ndarray and label == "text"
        return {"sum": tree["z"].sum(), "half": tree["h"][::-1]}

    like = {"half": frit.ShapeDtypeStruct((2,), np.float16), "sum": 0j}
    found = frit.jit(lambda z, h: frit.pure_callback(f, like, {"z": z, "h": h}, label="text"))(
        np.r_[1j, 2], np.r_[1, 2].astype(np.float16)
    )
    assert (
        found["sum"] == 2 + 1j
        and found["half"].tolist() == [2, 1]
        and found["half"].dtype == np.float16
    )


def test_errors_reach_the_caller(engine):
    x = np.ones(2)
    with pytest.raises(ZeroDivisionError):
        frit.jit(lambda x: frit.pure_callback(lambda x: 1 // 0, x, x))(x)
    with pytest.raises(TypeError, match="like"):
        frit.jit(lambda x: frit.pure_callback(np.sum, x, x))(x)
    with pytest.raises(TypeError, match="custom_vjp"):
        frit.grad(lambda x: frit.pure_callback(np.sum, 0.0, x))(x)


def test_a_branch_that_is_not_taken_calls_nothing(engine):
    def root(x):
        return frit.cond(
            x >= 0,
            lambda: frit.pure_callback(lambda x: float(x) ** 0.5 + 0 / bool(x >= 0), x, x),
            lambda: x,
        )

    assert frit.jit(frit.vmap(root))(np.r_[4.0, -1]).tolist() == [2, -1]


@pytest.mark.parametrize("chosen", ["auto", "reference", "compiled"])
def test_prints_come_once_and_in_order(chosen, capsys):
    frit.set_engine(chosen)

    @frit.jit
    def f(x):
        def step(i, y):
            frit.debug_print("again")
            if i != 1:
                frit.debug_print("step {i}: {:.1f}", y[0], i=i)
            return y * 2

        result = frit.fori_loop(0, 3, step, x)
        frit.debug_print("end {}", x)
        return result

    for _ in range(2):
        assert f(np.ones(2)).tolist() == [8, 8]
        assert (
            capsys.readouterr().out
            == "again\nstep 0: 1.0\nagain\nagain\nstep 2: 4.0\nend [1. 1.]\n"
        )


def test_prints_outside_jit(capsys):
    def f(x):
        frit.debug_print("{x}", x=x)
        return x * x

    assert (f(2.0), frit.grad(f)(3.0)) == (4, 6)
    frit.eval(frit.vmap(f)(np.r_[4, 5]))
    assert frit.jit(frit.grad(f))(6.0) == 12
    assert capsys.readouterr().out.split() == ["2.0", "3.0", "4", "5", "6.0"]


def test_no_cache_keeps_the_function():
    def double(x):
        return 2 * x

    seen = weakref.ref(double)
    assert frit.vmap(lambda x, f=double: frit.pure_callback(f, x, x))(np.ones(2)).tolist() == [2, 2]
    del double
    gc.collect()
    assert seen() is None


def test_a_callback_may_return_any_sequence_and_takes_jaxs_options():
    def spectrum(a):
        return frit.pure_callback(np.linalg.eigh, (a[0], a), a, vmap_method="sequential")[0]

    assert frit.vmap(spectrum)(np.diag([2.0, 1])[None]).tolist() == [[1, 2]]
