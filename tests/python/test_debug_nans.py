import threading

import numpy as np
import pytest

import frit

X = np.array([4.0, -1.0, 9.0])


def error_of(function, *args):
    with frit.debug_nans(), pytest.raises(FloatingPointError) as caught:
        frit.eval(function(*args))
    return str(caught.value)


def spoiled(x):
    shifted = x + 0.5
    root = frit.sqrt(shifted)
    return frit.sum(frit.log(root - 100) * 2)


def in_a_loop(x):
    def step(i, x):
        scaled = 1.0 * x
        return frit.arcsin(scaled / 9) + i

    return frit.fori_loop(0, 20, step, x)


def in_a_scan(x):
    return frit.scan(lambda total, row: (total + row, frit.sqrt(row)), 0.0, x)[1].max()


def in_a_branch(x):
    return frit.cond(x.sum() > 0, lambda: frit.tile(frit.sqrt(x), 500), lambda: frit.ones(1500))


def moved_about(x):
    table = frit.zeros((3, 3))
    table[frit.asarray([2, 0, 1]), 1] = frit.stop_gradient(frit.sqrt(x))
    return frit.concatenate([table.T[::-1], table])[frit.asarray([1])] @ table


WAYS = {
    "plain": lambda f: lambda x: f(frit.asarray(x)),
    "jit": frit.jit,
    "vmap": lambda f: lambda x: frit.vmap(f)(np.stack([x, x])),
    "grad": lambda f: frit.value_and_grad(lambda x: frit.sum(f(x))),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("function", "operation", "source"),
    [
        (spoiled, "sqrt", "root = frit.sqrt(shifted)"),
        (in_a_loop, "asin", "return frit.arcsin(scaled / 9) + i"),
        (in_a_scan, "sqrt", "return frit.scan("),
        (in_a_branch, "sqrt", "return frit.cond("),
        (moved_about, "sqrt", "table[frit.asarray([2, 0, 1]), 1] ="),
    ],
)
def test_the_first_nan_is_named_with_its_line(function, operation, source, way, engine):
    heading, line = error_of(WAYS[way](function), X).splitlines()
    assert f"made by {operation} at {__file__}:" in heading
    assert line.strip().startswith(source)


def test_the_line_number_is_given():
    assert f":{spoiled.__code__.co_firstlineno + 2}, in spoiled" in error_of(spoiled, X)


def test_the_earliest_step_is_first_whatever_its_line(engine):
    def step(i, state):
        late = frit.log(5.5 - i)
        early = frit.sqrt(2.5 - i)
        return state + late + early

    assert "by sqrt" in error_of(frit.fori_loop, 0, 9, step, 0.0)


def test_a_member_of_a_batch_of_while_loops(engine):
    def shrink(x):
        return frit.while_loop(lambda x: x > 1, lambda x: frit.sqrt(x - 2), x)

    with frit.debug_nans():
        assert frit.vmap(shrink)(np.array([0.5, 3.0, 11.0])).tolist() == [0.5, 1, 1]
    assert "by sqrt" in error_of(frit.vmap(shrink), np.array([0.5, 1.5]))


@pytest.mark.parametrize("wrap", [lambda f: f, frit.jit], ids=["plain", "jit"])
def test_a_nan_that_only_the_gradient_has(wrap, engine):
    def length(x):
        square = frit.fori_loop(0, 2, lambda i, total: total + x[i] * x[i], 0.0)
        return frit.sqrt(square)

    with frit.debug_nans():
        assert float(length(frit.zeros(2))) == 0
        with pytest.raises(FloatingPointError, match=r"derivative of multiply at .*\n +square ="):
            wrap(frit.grad(length))(frit.zeros(2))


def test_a_nan_that_reaches_no_result_is_no_error(engine):
    def guarded(x):
        return frit.sum(frit.where(x > 0, frit.sqrt(x), 0))

    key = frit.random.key(0)
    expected = frit.random.gamma(key, 0.3, (50,)).tolist()
    with frit.debug_nans():
        assert float(frit.jit(guarded)(X)) == 5
        assert frit.grad(guarded)(X).tolist() == [0.25, 0, 1 / 6]
        assert frit.random.gamma(key, 0.3, (50,)).tolist() == expected


def test_a_stored_array_passes_its_error_on_only_with_its_nans():
    with frit.debug_nans():
        roots = frit.sqrt(X)
        assert frit.isnan(roots).tolist() == [False, True, False]
        assert roots[0].item() == 2
        assert frit.where(X > 0, roots, 0).tolist() == [2, 0, 3]
        for result in roots, roots[1], roots.sum():
            with pytest.raises(FloatingPointError, match="made by sqrt"):
                result.tolist()
        with pytest.raises(FloatingPointError, match="made by log"):
            (frit.where(X > 0, roots, 0) + frit.log(X)).tolist()
    assert np.isnan((roots + 0).tolist()[1])


def test_a_long_python_loop_keeps_the_first_cause():
    def wander(x):
        x = frit.log(x)
        for _ in range(3000):
            x = frit.sin(x)
        return x

    assert "made by log" in error_of(wander, X)


def test_a_nan_in_the_data_is_told_apart():
    assert "already in the data given to exp at" in error_of(frit.exp, np.array([1, np.nan]))


def test_other_errors_come_first():
    with frit.debug_nans(), pytest.raises(IndexError):
        frit.sqrt(X)[frit.asarray([1, 7])].tolist()


def test_a_failed_call_updates_nothing():
    @frit.jit
    def spoil(x):
        x[:] = frit.log(x - 2)

    x = frit.ones(10_000)
    assert "by log" in error_of(spoil, x)
    assert float(x.sum()) == 10_000


def test_it_is_on_only_in_its_block_and_thread():
    root, found = frit.jit(frit.sqrt), []
    assert np.isnan(root(-1.0).item())
    assert "by sqrt" in error_of(root, -1.0)
    with frit.debug_nans():
        with frit.debug_nans(False):
            found.append(root(-1.0).item())
        thread = threading.Thread(target=lambda: found.append(root(-1.0).item()))
        thread.start()
        thread.join()
        with pytest.raises(FloatingPointError):
            root(-1.0)
    assert np.isnan([*found, root(-1.0).item()]).sum() == 3


def test_a_file_whose_name_is_not_utf8():
    function = eval(compile("lambda x: frit.sqrt(x)", "caf\udce9.py", "eval"))
    assert "sqrt at caf\\udce9.py:1" in error_of(function, X)
