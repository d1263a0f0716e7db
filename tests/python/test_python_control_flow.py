"""Python's own statements work on traced values, with Python's results."""

import contextlib
import dataclasses
import functools
import importlib
import itertools
import linecache
import math
import traceback

import numpy as np
import pytest
import random_statements

import frit

pytestmark = pytest.mark.filterwarnings("error::frit.RetraceWarning")

X = np.random.default_rng(0).normal(size=2000)
K = np.random.default_rng(1).integers(0, 9, 2000)


def loops(f, *arguments):
    return " ".join(frit.explain(f, *arguments).source_loops)


def agrees(f, *arguments):
    """With `f` on frit's arrays, in its results and in what it leaves in its arguments."""

    def outcome(function):
        own = [frit.array(x) if isinstance(x, np.ndarray) else x for x in arguments]
        return [np.asarray(x) for x in frit.tree_leaves([function(*own), own])]

    for found, expected in zip(outcome(frit.jit(f)), outcome(f), strict=True):
        np.testing.assert_array_equal(found, expected)


def defined(text, name="<cell>"):
    """As a notebook defines them, which also keeps pytest from rewriting an `assert`."""
    return random_statements.define(text, name)["f"]


def early_exits(x):
    found = -1
    for i in range(40):
        for j in range(i, 50):
            if x[j] < 0:
                continue
            if x[i] + x[j] > 4:
                return i, j
            if x[j] > 1:
                break
        else:
            found = i
    return found, 0


def operators(x):
    a, b = x[0], x[1]
    return (
        (a if a > b else b),
        (a > 0 and b),
        (a < 0 or b),
        not a,
        -1 < a <= b < 9,
        int(a) in (0, 1),
    )


def counts(x):
    total = 0.0
    for i, (a, b) in enumerate(zip(x, reversed(x[5:]), strict=False), 3):
        total += i * a - b
    for i, j in np.ndindex(30, 40):
        total += x[i * 40 + j] * j
    for i in range(1999, 7, -3):
        total -= x[i]
    for i in itertools.count(2):
        if x[i] > 2:
            break
    return total, i


def builtins_on_scalars(x):
    a = x[3]
    whole = int(a * 100), round(a * 7), math.floor(a * 9), math.ceil(-a), math.gcd(int(a * 600), 90)
    return (
        *whole,
        float(a),
        bool(a),
        abs(a),
        min(a, 0, x[1]),
        max([x[0], a]),
        np.float32(a),
        complex(a, 2),
    )


def builtins_on_arrays(x):
    squares = sum(x[i] * x[i] for i in range(len(x)))
    return sum(x), min(x), max(x), squares, any(v > 3 for v in x), all(x < 3), all([x[0] < 1, True])


def changes_type(x):
    total, level = 0, 0.1
    for v in x.astype(np.float32):
        total = total + v
        level = level * level + v / 9
    field = 0.0
    for i in range(300):
        field = field + x[i : i + 3]
    return total, level, field


def swaps(x):
    old, new = x, frit.zeros_like(x)
    for _ in range(301):
        new[1:] = old[:-1] / 2 + 1
        old, new = new, old
    new[0] = 7
    return old


def swaps_until(x):
    old, new = x.copy(), x.copy()
    while abs(old).max() > 0.1:
        new[:] = old / 2
        old, new = new, old
    old[0] = 3
    return old, new


def writes_then_rebinds(x):
    for _ in range(300):
        x[0] += 1
        x = x * 0.5
    return x


def fills_numpy_arrays(x):
    y, steps, total = np.zeros(len(x)), np.arange(3.0) * 2, np.ones(2)
    rows = y.reshape(2, -1)
    for i in range(len(x) // 2):
        rows[1, i] = x[i] * steps[i % 3] + (1, 2, 3)[i % 3]
        total += x[:2]
    return y, total, np.array([x[0], 1.0]), np.full(2, x[1]), np.asarray(x)


@dataclasses.dataclass
class Particle:
    place: float
    speed: float

    def __call__(self, push):
        return self.__moved(push) if push > 0 else Particle(self.place, -self.speed)

    def __moved(self, push):
        return Particle(self.place + self.speed, self.speed + push)


class Heavy(Particle):
    def __call__(self, push):
        if push > 1:
            return super().__call__(push / 2)
        return super().__call__(push)


def calls_methods(x):
    state = Particle(0.0, 1.0)
    for push in x:
        state = state(push)
    return state, functools.partial(Heavy(1.0, 2.0), x[5])()


def shares_with_closures(x):
    scale = 1.0

    def scaled(v):
        return v * scale if v > 0 else v

    total = 0.0
    for v in x:
        if v > 1:
            scale = v
        total += scaled(v)
    return total, [scaled(x[i]) for i in range(2)]


def complex_steps(x):
    z, steps = complex(x[0], x[1]), 0
    while (size := abs(z)) < 50:
        z, steps = z * z + 1j + 0.5, steps + 1
    return z, size, steps


def splits_keys(x):
    key, total = frit.random.key(1), 0.0
    for v in x[:300]:
        if v > 0:
            key, own = frit.random.split(key)
            total += frit.random.normal(own)
    return total


PROGRAMS = [
    *(early_exits, operators, counts, builtins_on_scalars, builtins_on_arrays, changes_type, swaps),
    *(swaps_until, writes_then_rebinds, calls_methods, shares_with_closures, complex_steps),
    splits_keys,
]


@pytest.mark.parametrize("f", PROGRAMS)
def test_a_function_means_what_it_does_without_jit(f, engine):
    agrees(f, X)
    agrees(f, -X)
    assert "unrolled" not in loops(f, X)


def test_numpys_arrays_take_traced_values():
    found = frit.jit(fills_numpy_arrays)(X)
    frit.tree_map(np.testing.assert_array_equal, found, fills_numpy_arrays(X))


def test_work_without_traced_values_keeps_numpys_and_pythons_own():
    def f(x):
        table, factorial = np.zeros(200), 1
        for i in range(200):
            table[i] = math.sin(i)
        for i in range(1, 100):
            factorial *= i
        return x * table.sum(), type(table) is np.ndarray and str(factorial)

    assert frit.jit(f)(1.0) == f(1.0)


def test_math_agrees_with_the_hosts():
    def f(a):
        return math.sqrt(a), math.log(a, 3), math.atan2(a, 2), math.hypot(a, 1, 2), math.lgamma(a)

    np.testing.assert_allclose(frit.jit(f)(2.5), f(2.5), rtol=1e-14)
    with pytest.raises(ValueError, match="math domain error"):
        frit.eval(frit.jit(f)(-1.0))
    with pytest.raises(ValueError, match="NaN"):
        frit.eval(frit.jit(lambda x: int(x))(np.nan))


def test_the_program_does_not_grow_with_the_steps():
    sizes = {len(frit.explain(counts, np.tile(X, n)).graph.splitlines()) for n in (1, 9)}
    assert len(sizes) == 1


def test_explain_says_what_became_of_each_loop():
    def f(x):
        y, items = frit.zeros_like(x), []
        for i in range(len(x)):
            y[i] = 2 * x[i]
        for i in range(1, len(x)):
            y[i] += y[i - 1]
        for i in range(50):
            items.append(y[i])
        return sum(items)

    first = f.__code__.co_firstlineno
    independent, ordered, unrolled = frit.explain(f, X).source_loops
    assert independent.startswith(f"{__file__}:{first + 2}:")
    assert "vectorised and threaded" in independent
    assert "in order, since one may touch an element that another writes" in ordered
    assert "unrolled, because it changes `items`" in unrolled
    assert unrolled in str(frit.explain(f, X))
    agrees(f, X)


def test_a_loop_is_unrolled_when_python_needs_its_result():
    def f(x):
        n, total = 0, 0.0
        for i in range(300):
            n, total = n + i % 2, total + x[i]
        return frit.eye(n) * total

    agrees(f, X)
    assert "Python needs its result" in loops(f, X)


def test_a_number_of_steps_is_traced_after_two_values():
    @frit.jit
    def f(x, n):
        for _ in range(n):
            x = x + 1
        return x

    assert [f(0.5, n).item() for n in range(300, 320)] == [n + 0.5 for n in range(300, 320)]
    assert f.cache_size() == 3


class Singular(ArithmeticError):
    def __init__(self, row):
        super().__init__(f"row {row} is {{singular}}")


def divides(x, d):
    for i in range(len(d)):
        if d[i] < -5:
            raise ValueError(f"{d[i]:.2f} is negative")
        if d[i] == 0:
            raise Singular(i)
        x[i] /= d[i]


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({70: 0}, Singular, "row 70 is {singular}"),
        ({70: 0, 90: -7}, Singular, "row 70 is {singular}"),
        ({60: -6.5, 70: 0, 90: -7}, ValueError, "-6.50 is negative"),
    ],
)
def test_the_call_raises_the_first_error_and_leaves_the_arguments(changes, kind, message, engine):
    x, d = frit.array(np.ones(5000)), np.full(5000, 2.0)
    d[list(changes)] = list(changes.values())
    with pytest.raises(kind) as caught:
        frit.jit(divides)(x, d)
    assert str(caught.value) == message
    assert "raise" in traceback.extract_tb(caught.tb)[-1].line
    assert (x == 1).all()


def test_a_raise_guards_what_follows_it():
    f = frit.jit(
        defined(
            "def f(x, i):\n"
            "    assert 0 <= i < len(x), 'outside'\n"
            "    while i != 0:\n"
            "        i -= 1\n"
            "    return x[i]\n"
        )
    )
    assert f(X, np.int64(5)) == X[0]
    with pytest.raises(AssertionError, match="outside"):
        f(X, np.int64(-1))


def test_an_index_out_of_range_raises():
    def f(x):
        total = 0.0
        for i in range(len(x)):
            total += x[i + 1]
        return total

    with pytest.raises(IndexError, match="2000"):
        frit.eval(frit.jit(f)(X))


def test_a_name_that_is_bound_on_some_paths_raises_where_it_is_read():
    @frit.jit
    def last_above(x, limit):
        for v in x:
            if v > limit:
                last = v
        return last

    assert last_above(X, 2.0) == X[X > 2][-1]
    with pytest.raises(UnboundLocalError, match="'last'"):
        last_above(X, 9.0)


def test_branches_take_the_common_type():
    def f(x, other):
        return x[0] if x[1] > 0 else other

    single = X.astype(np.float32)
    assert frit.jit(f)(single, 1.0).dtype == np.float32
    assert frit.jit(f)(single, np.float64(1)).dtype == np.float64


LOG = []


def appends(x):
    if x[0] > 0:
        LOG.append(1)


def catches(x):
    try:
        if x[0] > 0:
            raise KeyError
    except KeyError:
        return 1


def changes_shape(x):
    return x[:2] if x[0] > 0 else x


def writes_to_either(x):
    y = x if x[0] > 0 else -x
    y[1] = 0


def grows(x):
    while x.sum() > 0:
        x = x[1:]


@pytest.mark.parametrize(
    ("f", "line", "reason"),
    [
        (appends, 1, "changes `LOG`"),
        (catches, 2, "inside a `try`"),
        (changes_shape, 1, "one shape"),
        (writes_to_either, 1, "Assign a copy"),
        (grows, 1, "shape"),
    ],
)
def test_a_refusal_names_the_line_and_the_reason(f, line, reason):
    with pytest.raises(frit.TracerError, match=reason) as caught:
        frit.jit(f)(X)
    assert f"{__file__}:{f.__code__.co_firstlineno + line}" in str(caught.value)
    assert not LOG


@pytest.mark.filterwarnings("ignore::frit.RetraceWarning")
def test_effects_happen_as_often_as_the_function_says(tmp_path, capsys):
    numbers, rng, seen = iter(range(1000)), np.random.default_rng(0), {"steps": 0}

    def f(x, file):
        for _ in range(100):
            x = x + next(numbers)
        for _ in range(100):
            x = x + rng.random()
        for _ in range(100):
            seen["steps"] += 1
        for _ in range(100):
            file.write("a")
        for _ in range(100):
            print(end="b")
        return x

    with open(tmp_path / "log", "w") as file:
        result = frit.jit(f)(0.0, file)
    assert result == pytest.approx(4950 + np.random.default_rng(0).random(100).sum())
    assert (next(numbers), seen["steps"]) == (100, 100)
    assert ((tmp_path / "log").read_text(), capsys.readouterr().out) == ("a" * 100, "b" * 100)


def test_a_generator_is_state():
    def walk(x, rng):
        for _ in range(300):
            step = rng.normal()
            if step > 0 or rng.random() < 0.5:
                x = x + step
        return x

    own, other = frit.random.default_rng(3), frit.random.default_rng(3)
    passed, captured = frit.jit(walk), frit.jit(lambda x: walk(x, own))
    for f in (lambda x: passed(x, own)), captured:
        assert [f(0.0).item() for _ in range(2)] == [walk(0.0, other).item() for _ in range(2)]
    assert own.random() == other.random()
    assert passed.cache_size() == captured.cache_size() == 1


def clipped_power(x, n):
    y = 1.0
    for _ in range(n):
        y = y * x
        if y > 10:
            break
    return y


def test_transformations_see_through_it():
    x, n = np.array([1.1, 3.0, 0.5]), np.array([4, 9, 0])
    np.testing.assert_array_equal(frit.vmap(clipped_power)(x, n), list(map(clipped_power, x, n)))
    slopes = frit.vmap(frit.grad(clipped_power))(x, n)
    np.testing.assert_allclose(slopes, [4 * 1.1**3, 27, 0])
    assert frit.grad(frit.jit(clipped_power))(3.0, 9) == 27
    assert frit.fori_loop(0, 9, lambda i, total: total + i if i % 2 else total, 0) == 16


def test_a_file_that_was_edited_after_import_is_not_used(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    file = tmp_path / "edited_after_import.py"
    file.write_text("def f(x):\n    for _ in range(9):\n        x = x + 1\n    return x\n")
    f = importlib.import_module(file.stem).f
    file.write_text(file.read_text().replace("x + 1", "x + 20"))
    linecache.clearcache()
    assert frit.jit(f)(0.0) == 9


def test_a_function_without_source_still_has_its_helpers_rewritten():
    f = eval("lambda x: clipped_power(x, 9)")
    assert frit.jit(f)(3.0) == 27


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_random_functions_give_pythons_results(first):
    frit.set_engine("reference" if first else "compiled")
    count = 10 if first else 4
    assert sum(map(random_statements.compare, range(first, first + count))) >= count // 4


def test_an_element_of_a_view_is_an_element_of_its_array():
    def f(a):
        inner, column = a[1:, ::-1].T, a[:, 3]
        for i in range(1, 39):
            row = a[i]
            for j in range(2, 48):
                a[i][j] += row[j - 1] + inner[j, i] + a[:, j][i - 1] + row[-1]
                inner[j][i] -= column[i]

    a = X.reshape(40, 50)
    agrees(f, a)
    assert "map" not in frit.explain(f, a).kernel_ir.partition("loop")[2]


WORDS = [0, 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 7]
MOVES = [(0, 1), (1, 0), (-1, 0)]


def asks_about_counters(x):
    total = 0.0
    for i in range(300):
        is_even = i % 2 == 0
        total += (-x[i] if is_even is True else x[i]) * (type(i) is int) + hasattr(i, "shape")
        total += ~(i > 4) + (not x[i] > 0) + WORDS[i % 4] % 256 + MOVES[i % 3][0]
    return total


def outgrows_words(x):
    total = 0.0
    for j in range(50):
        factorial = 1
        for k in range(1, 30):
            factorial *= k
            total += x[j] * k / float(factorial)
    for i in range(300):
        total += x[i] / 2.0**i + x[i] / float(2**i) + abs((i - 100) ** 0.5)
    return total


def stops_at_the_first(x):
    def bump(i):
        x[i] += 10
        return x[i] > 0

    pairs = sum(a * b for a, b in zip(x, x[2:], strict=False) if a > 0 if b > 0)
    return any(bump(i) for i in (0, 1, 9999)), pairs, sum(1 for v in x if v > 0)


def names_a_dict_twice(x):
    for i in range(300):
        first = {"v": x[i]}
        second = first
    first["v"] = 0.0
    return second["v"]


def binds_after_a_closure(x):
    def scaled():
        return last * scale

    for v in x:
        last = v
    if x[0] > 0:  # noqa: SIM108
        scale = 2.0
    else:
        scale = 3.0
    return scaled()


def fills_views_of_new_arrays(x):
    line, (rows, _) = np.linspace(0, 1, 9), np.meshgrid(np.arange(2.0), np.arange(3.0))
    same = np.asarray(line)
    line[0], rows[1, 1], rows.flat[0] = x[0], x[1], x[2].item()
    return same, rows, isinstance(line, np.ndarray), sum(v for _, v in np.ndenumerate(rows))


def suppresses(x):
    total = 0.0
    for i in range(len(x) - 50, len(x)):
        with contextlib.suppress(IndexError):
            total += x[i + 1]
    return total, depth(400)


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


@pytest.mark.parametrize(
    "f",
    [
        *(asks_about_counters, outgrows_words, stops_at_the_first, names_a_dict_twice),
        *(binds_after_a_closure, fills_views_of_new_arrays, suppresses),
    ],
)
def test_what_python_can_tell_of_its_own_values_stays_true(f):
    found, expected = (each(X.copy()) for each in (frit.jit(f), f))
    frit.tree_map(functools.partial(np.testing.assert_allclose, rtol=1e-13), found, expected)


def test_a_write_to_a_numpy_array_that_may_have_another_name_is_refused():
    def f(x):
        a = np.zeros(3)
        y = a if x[0] > 0 else np.ones(3)
        a += 5
        return y

    with pytest.raises(frit.TracerError, match="may or may not"):
        frit.jit(f)(X)


def test_a_failed_check_ends_a_loop_that_would_not_end(engine):
    def roots(v):
        while True:
            v = math.sqrt(v)
            if abs(v - 1) < 1e-3:
                return v

    def collatz(n):
        share = 100 // n
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
        return share

    with pytest.raises(ValueError, match="math domain"):
        frit.eval(frit.jit(roots)(np.float64(-1)))
    with pytest.raises(ZeroDivisionError):
        frit.eval(frit.jit(lambda x: collatz(int(x)))(np.float64(0)))
    with pytest.raises(ValueError, match="math domain"):
        frit.eval(frit.jit(lambda x: math.pow(x, 0.5))(np.float64(-1)))


def test_a_handler_that_could_never_run_is_refused():
    def f(x, i):
        try:
            return x[i]
        except LookupError:
            return 0.0

    with pytest.raises(frit.TracerError, match="IndexError when the function runs"):
        frit.jit(f)(X, frit.array(3))


def test_a_loop_that_is_unrolled_late_writes_once():
    def f(x):
        for _ in range(5):
            best = np.zeros(2)
            for i in range(100):
                x[i] += 1
                if x[i] > 4:
                    best = x[:2] * 2
            x[0] = best[1]

    agrees(f, X)
