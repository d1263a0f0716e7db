import collections
import concurrent.futures
import dataclasses
import functools
import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest

import frit

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Model:
    weights: object
    label: str = "a"

    def __post_init__(self):
        self.doubled = 2 * self.weights

    @frit.jit
    def predict(self, x):
        return self.doubled * x


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    value: object


@frit.jit
def decorated(x, scale=2):
    """Scales x."""
    return scale * x


def repeated(x, count):
    return frit.tile(x, count)


def test_one_trace_for_each_shape_and_dtype():
    f = frit.jit(lambda x, y: x * y)
    assert f(frit.ones(2), 3.0).tolist() == [3, 3]
    assert f(frit.full(2, 2.0), 4.0).tolist() == [8, 8]
    assert f(np.ones(2), 5.0).tolist() == [5, 5]
    assert f.cache_size() == 1
    f(frit.ones(3), 3.0)
    f(frit.ones(2, dtype=frit.float32), 3.0)
    f(frit.ones(2), 3)
    assert f.cache_size() == 4
    f.clear_cache()
    assert f.cache_size() == 0


def test_python_numbers_are_weak_and_numpy_scalars_are_not():
    f = frit.jit(lambda x, y: x * (y + 1))
    x = frit.ones(2, dtype=frit.float32)
    assert f(x, 0.5).dtype == f(x, 2).dtype == np.float32
    assert f(x, np.float64(0.5)).dtype == np.float64
    assert (x * frit.jit(lambda y: y + 1)(0.5)).dtype == np.float32


def test_no_multiply_is_fused_with_an_add(engine):
    a = np.float32(0.3)
    assert frit.jit(lambda a, b: a * a - b * b)(a, a).item() == 0


def test_trees_keep_their_classes_and_order():
    tree = {
        "z": [Pair(1.0, None), (np.ones(2), "text", True)],
        "a": collections.OrderedDict(k=Slotted(frit.arange(2))),
        "m": collections.defaultdict(list, x=2),
    }
    result = frit.jit(lambda tree: frit.tree_map(lambda leaf: leaf, tree))(tree)
    assert result is not tree
    assert list(result) == ["z", "a", "m"]
    assert type(result["z"][0]) is Pair and result["z"][0].right is None
    assert isinstance(result["z"][1][0], frit.Array) and result["z"][1][1:] == ("text", True)
    assert type(result["a"]) is collections.OrderedDict
    assert result["a"]["k"].value is tree["a"]["k"].value
    assert result["m"]["new"] == []


def test_tree_functions():
    tree = {"a": (frit.ones(2), None), "b": 2.0}
    total = frit.tree_map(lambda x, y: x + y, tree, {"b": 1.0, "a": (3, None)})
    assert (total["a"][0].tolist(), total["a"][1], total["b"]) == ([4, 4], None, 3.0)
    assert len(frit.tree_leaves(tree)) == 2
    assert frit.eval(tree) is tree
    assert frit.eval(tree, 1) == (tree, 1)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="holds itself"):
        frit.eval(endless)


def test_static_values_are_told_apart_by_type_and_bits():
    f = frit.jit(lambda value: repr(value), static_argnums=0)
    values = [1, 1.0, True, 0.0, -0.0, float("nan"), (1,), (1.0,), [1], "1", None]
    assert [f(value) for value in values * 2] == [repr(value) for value in values * 2]
    assert f.cache_size() == len(values)


@pytest.mark.parametrize(
    "statics", [{"static_argnums": 1}, {"static_argnums": -1}, {"static_argnames": "limit"}]
)
def test_a_static_parameter_may_come_by_position_or_by_name(statics):
    f = frit.jit(**statics)(lambda x, limit: x if limit > 1 else -x)
    assert [f(2, 1.5).item(), f(2, limit=0.5).item(), f(limit=1.5, x=2).item()] == [2, -2, 2]


def test_keywords_are_part_of_the_signature():
    f = frit.jit(lambda a=0, b=0: a - b)
    assert [f(a=1).item(), f(b=1).item(), f(b=1, a=3).item(), f(a=1, b=3).item()] == [1, -1, 2, -2]


@pytest.mark.parametrize(
    "f",
    [
        lambda x, n: frit.zeros((n, 2)),
        lambda x, n: x.sum(axis=n - 1),
        lambda x, n: x[: n + 1],
        lambda x, n: x + sum(range(n + 2)),
        lambda x, n: frit.arange(n),
        lambda x, n: np.ones(n) * x.sum(),
        lambda x, n: frit.jit(repeated)(x, n),
        lambda x, n: frit.jit(repeated, static_argnums=1)(x, (n, 2)),
        lambda x, n: frit.fori_loop(0, 2, lambda _, t: t + x[:n].sum(), 0.0),
    ],
)
def test_an_int_that_is_needed_as_a_size_becomes_static(f):
    x = frit.arange(6.0).reshape(3, 2)
    jitted = frit.jit(f)
    for n in 1, 2, 1:
        assert jitted(x, n).tolist() == f(x, n).tolist()
    assert jitted.cache_size() == 2


def test_other_numbers_that_python_needs_become_static_too():
    f = frit.jit(lambda x, order, axis, rows: frit.linalg.norm(x[rows], order, axis))
    x = np.arange(6.0).reshape(3, 2)
    for order, axis, rows in (np.inf, np.int64(0), slice(1, None)), (1.0, np.int64(1), slice(2)):
        assert f(x, order, axis, rows).tolist() == np.linalg.norm(x[rows], order, axis).tolist()
    assert frit.jit(frit.zeros)(frit.arange(3).sum()).shape == (3,)


def test_other_ints_stay_traced():
    f = frit.jit(lambda size, value: frit.full(size, value)[value % 2])
    assert [f(2, value).item() for value in range(5)] == list(range(5))
    assert f.cache_size() == 1


def test_a_captured_array_is_an_input():
    weights = frit.ones(3)
    tail = weights[1:]
    constant = np.ones(2)
    inner = frit.jit(lambda x: (tail * constant).sum() * x)
    outer = frit.jit(lambda x: inner(x) + weights[0])
    assert (inner(1.0).item(), outer(1.0).item()) == (2, 3)
    weights *= 5
    constant *= 7
    assert (inner(1.0).item(), outer(1.0).item()) == (70, 75)
    assert (inner.cache_size(), outer.cache_size()) == (1, 1)


def test_reading_a_captured_value_holds_only_until_it_changes():
    mask = frit.asarray([True, False, True])
    inner = frit.jit(lambda x: x[mask])
    outer = frit.jit(lambda x: inner(x))
    x = frit.arange(3)
    assert inner(x).tolist() == outer(x).tolist() == [0, 2]
    mask[0] = False
    assert inner(x).tolist() == outer(x).tolist() == [2]


def test_a_function_that_captures_a_traced_value_is_not_kept():
    current = {}
    inner = frit.jit(lambda y: current["x"] * y)

    def f(x):
        current["x"] = x
        return inner(x)

    assert [frit.grad(f)(x).item() for x in (1.0, 3.0)] == [2, 6]


@frit.jit
def accumulate(total, x):
    total += x
    total[0] = -1
    return total


@pytest.mark.usefixtures("engine")
class TestUpdates:
    @pytest.mark.parametrize("size", [3, 10_000])
    def test_they_reach_the_caller_and_no_one_else(self, size):
        total = frit.eval(frit.arange(float(size)))
        before, view, exported = total.copy(), total[1:], np.asarray(total)
        for _ in range(3):
            assert accumulate(total, 1.0) is total
        assert total.tolist()[:3] == [-1, 4, 5]
        assert view[0].item() == 4
        assert before.tolist()[:3] == exported.tolist()[:3] == [0, 1, 2]

    def test_the_buffer_is_reused(self):
        def address(array):
            return np.asarray(array).ctypes.data

        def poke(x, i):
            x[3] = i

        x = frit.asarray(np.zeros(100_000))
        first = address(x)
        frit.jit(poke)(x, 5.0)
        assert (address(x), x[3].item()) == (first, 5)

    def test_views_and_numpy_arrays_are_written_through(self):
        matrix, host = frit.zeros((2, 2)), np.zeros(2)
        accumulate(matrix[:, 1], 3.0)
        accumulate(host, 3.0)
        assert (matrix.tolist(), host.tolist()) == ([[0, -1], [0, 3]], [-1, 3])

    def test_they_pass_through_an_outer_jit(self):
        x = frit.zeros(3)
        frit.jit(lambda x: accumulate(x[1:], 2.0).sum())(x)
        assert x.tolist() == [0, -1, 2]

    def test_a_failed_write_leaves_the_array_as_it_was(self):
        def write(x, i):
            x[i] = 1

        x = frit.asarray(np.zeros(10_000))
        with pytest.raises(IndexError):
            frit.jit(write)(x, 10_000)
        assert x.sum().item() == 0


def test_assignments_in_containers_reach_the_caller():
    @frit.jit
    def advance(state, model):
        state["time"] += 0.5
        state["history"][0] = state["history"][1] * 2
        state["last"] = model.weights
        model.weights = model.weights + 1

    history, model = [0.0, frit.ones(2)], Model(frit.zeros(1))
    state = {"time": 0.0, "history": history}
    for _ in range(3):
        advance(state, model)
    assert (state["time"].item(), history[0].tolist()) == (1.5, [2, 2])
    assert (state["last"].tolist(), model.weights.tolist()) == ([2], [3])


def test_an_updated_array_must_not_overlap_another():
    x = frit.ones(4)
    accumulate(frit.ones(4), x)
    with pytest.raises(ValueError, match=r"updates args\[0\] in place.*as args\[1\]"):
        accumulate(x[1:], x[:-1])
    with pytest.raises(ValueError, match="an array that it captures"):
        frit.jit(lambda y: accumulate(y, x))(x)
    host = np.ones(4)
    with pytest.raises(ValueError, match="same array"):
        accumulate(host, host[::-1])
    assert x.tolist() == host.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: x if x.sum() > 0 else None, "Only numbers and arrays may differ"),
        (lambda x: x[0].tolist(), "not known"),
        (lambda x: x.tolist(), "not known"),
        (lambda x: frit.tile(x[x > 0], 2), "where"),
    ],
)
def test_what_cannot_be_traced_names_the_remedy(f, message):
    with pytest.raises(frit.TracerError, match=message):
        frit.jit(f)(frit.ones(3))
    assert decorated(2.0).item() == 4


def test_an_int_becomes_static_if_its_branches_differ_in_more_than_numbers():
    f = frit.jit(lambda n: "many" if n > 1 else "one")
    assert [f(1), f(3), f(1)] == ["one", "many", "one"]


def test_an_escaped_value_is_an_error():
    leaked = []
    frit.jit(lambda x: leaked.append(functools.partial(frit.add, x + 1)))(1.0)
    for use in float, decorated, frit.jit(lambda x: leaked[0](2)):
        with pytest.raises(frit.TracerError, match="after the function"):
            use(leaked[0].args[0])


def test_bad_arguments_and_results():
    with pytest.raises(
        TypeError, match=r"args\[0\]\['k'\] is static, but its set cannot be hashed"
    ):
        decorated({"k": {1}})
    with pytest.raises(TypeError, match="cannot be hashed"):
        frit.jit(repeated, static_argnums=0)(np.ones(2), 2)
    with pytest.raises(TypeError, match="returns a set"):
        frit.jit(lambda: {1})()
    with pytest.raises(ValueError, match="2 positional parameters"):
        frit.jit(repeated, static_argnums=2)
    with pytest.raises(ValueError, match="'size', which is not a parameter"):
        frit.jit(repeated, static_argnames="size")
    with pytest.raises(frit.DeviceError):
        frit.jit(repeated, device="cuda:7")


@pytest.mark.parametrize("options", [{"device": "cpu"}, {"device": "auto"}, {"fast_math": True}])
def test_options(options):
    assert frit.jit(frit.sum, **options)(frit.arange(5.0)).item() == 10


def test_methods_and_metadata():
    assert Model(frit.ones(2)).predict(3.0).tolist() == [6, 6]
    assert (decorated.__name__, decorated.__doc__) == ("decorated", "Scales x.")
    assert str(inspect.signature(decorated)) == "(x, scale=2)"
    assert frit.jit(functools.partial(repeated, count=2))(frit.ones(1)).tolist() == [1, 1]


def test_pickling():
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    copy = pickle.loads(pickle.dumps(frit.jit(repeated, static_argnums=1)))
    assert copy(frit.ones(1), (2,)).tolist() == [1, 1]


def test_a_cycle_through_the_cache_is_collected():
    class Owner:
        pass

    owner = Owner()
    owner.run = frit.jit(lambda given, x, kept=owner: (x, given))
    owner.run(owner, 1.0)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_the_cache_is_bounded_and_keeps_what_is_used(capsys):
    f = frit.jit(print, static_argnums=0)
    for n in range(1, 400):
        f(0)
        f(n)
    assert f.cache_size() == 256
    assert capsys.readouterr().out.split().count("0") == 1


@pytest.mark.parametrize("pool_size", [1, 2])
def test_four_threads_call_one_function(engine, pool_size):
    def wave(x, rate):
        return frit.fori_loop(0, 3, lambda _, x: frit.sin(rate * x), x).sum()

    frit.set_num_threads(pool_size)
    calls = [(frit.arange(50_000.0 + i % 2), 0.1 * i) for i in range(16)]
    serial = [wave(*call).item() for call in calls]
    jitted = frit.jit(wave)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda call: jitted(*call).item(), calls)) == serial


def test_timeit_finishes_lazy_work():
    x = frit.eval(frit.arange(1000.0))
    launches = frit.stats()["launches"]
    timing = frit.timeit(lambda x, scale: {"y": x * scale}, x, scale=2)
    assert frit.stats()["launches"] - launches > timing.runs >= 5
    assert timing.first > 0 and timing.median >= timing.minimum > 0


def test_a_returned_container_is_the_callers_own():
    @frit.jit
    def step(state):
        state["u"] = state["u"] + 1
        return state

    state = {"u": frit.zeros(1)}
    assert step(step(state)) is state
    assert state["u"].tolist() == [2]
    first, second = [frit.zeros(1)], Model(frit.ones(1))
    swapped = frit.jit(lambda a, b: (b, a))(first, second)
    assert swapped[0] is second
    assert swapped[1] is first
