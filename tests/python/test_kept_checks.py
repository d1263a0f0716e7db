"""A check is kept even if nothing uses its value."""

import pytest

import frit

TABLE = frit.arange(3.0)


def after_reading(index, result):
    TABLE[index]
    return result


def only_in_an_unused_carry(x, n):
    return frit.fori_loop(0, n + 1, lambda i, s: (s[0] * x, s[1] + TABLE[i]), (1.0, 0.0))[0]


def in_a_loop(x, n):
    return frit.fori_loop(0, n + 1, lambda i, s: after_reading(i, s * x), 1.0)


# Each reads up to TABLE[n].
PROGRAMS = {
    "plain": lambda x, n: after_reading(n, x * x),
    "beside the derivative": lambda x, n: x + TABLE[n],
    "loop": in_a_loop,
    "unused carry": only_in_an_unused_carry,
    "unused loop": lambda x, n: (in_a_loop(x, n), x * x)[1],
    "while": lambda x, n: frit.while_loop(
        lambda s: s[0] <= n, lambda s: after_reading(s[0], (s[0] + 1, s[1] * x)), (0, x)
    )[1],
    "scan": lambda x, n: frit.scan(
        lambda s, i: (after_reading(i, s * x), None), x, n - frit.arange(2)
    )[0],
    "cond": lambda x, n: frit.cond(x > 0, lambda: after_reading(n, x * x), lambda: x),
    "checkpoint": frit.checkpoint(lambda x, n: after_reading(n, x * x)),
    "inner jit": lambda x, n: (frit.jit(lambda n: TABLE[n])(n), x * x)[1],
}
TRANSFORMS = {
    "jit": frit.jit,
    "grad": frit.grad,
    "jit of grad": lambda f: frit.jit(frit.grad(f)),
    "second derivative": lambda f: frit.grad(frit.grad(lambda x, n: f(x, n) ** 3)),
    "vmap": lambda f: lambda x, n: frit.vmap(f, (None, 0))(x, frit.stack([n * 0, n])),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("program", PROGRAMS)
def test_an_unused_read_is_checked(program, transform):
    frit.set_engine("reference")
    function = TRANSFORMS[transform](PROGRAMS[program])
    x = frit.float64(1.5)
    assert frit.all(frit.isfinite(function(x, frit.asarray(2))))
    with pytest.raises(IndexError, match="index 3"):
        frit.eval(function(x, frit.asarray(3)))


def test_jit_raises_at_the_call(engine):
    @frit.jit
    def validate_and_count(matrix, calls):
        frit.linalg.cholesky(matrix)
        calls += 1

    calls = frit.zeros(1)
    validate_and_count(frit.eye(2), calls)
    with pytest.raises(frit.linalg.LinAlgError):
        validate_and_count(-frit.eye(2), calls)
    assert calls.tolist() == [1]


@pytest.mark.parametrize(
    "run",
    [
        lambda n: frit.fori_loop(0, n + 1, lambda i, _: after_reading(i, None), None),
        lambda n: frit.scan(lambda _, i: after_reading(i, (None, None)), None, frit.arange(n + 1)),
        lambda n: frit.cond(True, lambda i: after_reading(i, None), lambda i: None, n),
        lambda n: frit.vmap(lambda i: after_reading(i, None))(frit.arange(n + 1)),
    ],
)
def test_control_flow_without_results_raises_at_the_call(run):
    run(2)
    with pytest.raises(IndexError):
        run(3)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_branch_raises_only_if_it_is_taken(size, engine):
    def member(i, limit):
        return frit.cond(
            i < limit, lambda: after_reading(i, frit.ones(size) * i), lambda: frit.zeros(size)
        ).mean()

    batch = frit.vmap(member, (0, None))
    assert batch(frit.arange(5), 3).tolist() == [0, 1, 2, 0, 0]
    with pytest.raises(IndexError):
        batch(frit.arange(5), 4).tolist()


def test_an_error_that_was_handled_is_not_raised_again():
    def careful(x):
        try:
            return x * (x * TABLE)[frit.asarray([7])].item()
        except IndexError:
            return x * x

    assert frit.grad(careful)(3.0) == 6


@pytest.mark.parametrize("length", [3, 10_000])
@pytest.mark.parametrize("transform", [frit.jit, frit.vmap])
def test_a_failed_check_of_the_result_leaves_the_arguments(transform, length, engine):
    def update(x, i):
        x += 1
        return TABLE[i]

    x = frit.zeros((2, length)).copy()
    frit.eval(x)
    with pytest.raises(IndexError):
        transform(update)(x, frit.asarray([0, 7]))
    assert not x.any()
