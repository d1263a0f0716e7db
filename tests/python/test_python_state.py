"""A change to Python state happens as often as the function says, or is refused."""

import collections
import dataclasses
import functools
import itertools
import random
import threading
import time
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import tqdm

import frit

pytestmark = pytest.mark.filterwarnings("ignore::frit.RetraceWarning")

PRELUDE = """
import collections, itertools, random, types, numpy as np, scipy.stats, frit
np.random.seed(0), random.seed(0)
class Box: pass
box = Box()
"""

# Each has statements, and then the body of a function that gives another number at each call.
STATES = {
    "global": ("n = 0", "global n\nn += 1\nreturn n"),
    "attribute": ("box.n = 0", "box.n += 1\nreturn box.n"),
    "class attribute": ("Box.n = 0", "Box.n += 1\nreturn box.n"),
    "function's attribute": ("", "advance.n = getattr(advance, 'n', 0) + 1\nreturn advance.n"),
    "item": ("d = {'n': 0}", "d['n'] = d['n'] + 1\nreturn d['n']"),
    "list": ("log = []", "log.append(1)\nreturn len(log)"),
    "bound method": ("log = []\nadd = log.append", "add(1)\nreturn len(log)"),
    "new keys": ("d = {}", "d[len(d)] = d.get(0)\nreturn len(d)"),
    "set": ("s = set()", "s.add(len(s))\nreturn len(s)"),
    "deque": ("q = collections.deque(range(9))", "return q.popleft()"),
    "NumPy array": ("a = np.zeros(2)", "a[0] += 1\nreturn a[0]"),
    "row of a NumPy array": ("a = np.zeros((2, 2))", "row = a[0]\nrow += 1\nreturn row[0]"),
    "wrapped dict": ("d = collections.UserDict(n=0)", "d['n'] += 1\nreturn d['n']"),
    "counter": ("c = itertools.count()", "return next(c)"),
    "iterator": ("c = iter([1, 2, 3, 4, 5, 6])", "return next(c)"),
    "generator": ("c = (i for i in range(9))", "return next(c)"),
    "NumPy generator": ("rng = np.random.default_rng(0)", "return rng.normal()"),
    "generator in an object": ("box.rng = np.random.RandomState(0)", "return box.rng.rand()"),
    "NumPy's global": ("", "return np.random.normal()"),
    "imported sampler": ("from numpy.random import rand", "return rand()"),
    "Python's global": ("", "return random.random() + random.gauss()"),
    "SciPy": ("", "return scipy.stats.norm.rvs()"),
    "frozen distribution": ("d = scipy.stats.norm()\nd.random_state = 3", "return d.rvs()"),
}


def stateful(name):
    setup, body = STATES[name]
    notebook = {"__name__": "notebook"}
    exec(PRELUDE + setup + "\ndef advance():\n " + body.replace("\n", "\n "), notebook)
    return notebook["advance"]


@pytest.mark.parametrize("name", STATES)
def test_jit_runs_python_at_each_call(name):
    advance = stateful(name)
    expected = [2.0 * advance() for _ in range(5)]
    advance = stateful(name)
    jitted = frit.jit(lambda x: x * advance())
    assert [jitted(2.0).item() for _ in range(5)] == expected


BODIES = {
    "fori_loop": lambda f: frit.fori_loop(0, 3, lambda _, x: x + f(), 0.0),
    "while_loop": lambda f: frit.while_loop(lambda x: x < 3, lambda x: x + 1 + 0 * f(), 0.0),
    "condition": lambda f: frit.while_loop(lambda x: x < f(), lambda x: x + 1, 0.0),
    "scan": lambda f: frit.scan(lambda x, _: (x + f(), None), 0.0, length=3),
    "cond": lambda f: frit.cond(False, lambda: 1.0 * f(), lambda: 0.0),
    "vmap": lambda f: frit.vmap(lambda x: x + f())(frit.ones(3)),
    "jit in vmap": lambda f: frit.vmap(frit.jit(lambda x: x + f()))(frit.ones(3)),
}


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("name", STATES)
def test_a_body_that_is_recorded_once_refuses_it(name, body):
    with pytest.raises(frit.TracerError, match="recorded once"):
        BODIES[body](stateful(name))


def test_the_refusal_names_the_variable_and_loses_nothing():
    clock, counts = 0.0, np.zeros(2)

    def step(_, x):
        nonlocal clock
        clock += 1
        counts[0] += 1
        return x

    with pytest.raises(
        frit.TracerError, match=r"changes `(clock|counts)` \(.*test_python_state.py:\d+\)"
    ):
        frit.fori_loop(0, 3, step, 0.0)
    assert clock == 0 and not counts.any()


UNSEEDED = [
    lambda: np.random.default_rng().normal(),
    lambda: np.random.RandomState().rand(),
    lambda seed=None: np.random.RandomState(seed).rand(),
    lambda: random.Random().random(),
    lambda: frit.random.default_rng().normal(),
]


@pytest.mark.parametrize("draw", UNSEEDED)
def test_an_unseeded_generator_draws_anew(draw):
    jitted = frit.jit(lambda: frit.asarray(draw()))
    assert len({jitted().item() for _ in range(4)}) == 4
    with pytest.raises(frit.TracerError, match="unseeded"):
        BODIES["fori_loop"](draw)


def test_clocks_and_files_are_read_again(tmp_path):
    file = tmp_path / "scale.txt"
    clock = frit.jit(lambda: time.perf_counter_ns())
    readers = [lambda: float(file.read_text()), lambda: np.loadtxt(file)]
    readers = [frit.jit(lambda x, read=read: x * read()) for read in readers]
    for scale in range(4):
        file.write_text(str(scale))
        assert [read(1.0).item() for read in readers] == [scale] * 2
    assert clock() < clock() < clock()
    assert BODIES["fori_loop"](lambda: float(file.read_text()) + 0 * time.time()).item() == 9


def test_what_is_no_state_is_allowed():
    class Grid:
        @functools.cached_property
        def spacing(self):
            return 0.5

    grid, table, factor = Grid(), {}, functools.cache(lambda: 2)

    def f():
        print("tracing")
        if 3 not in table:
            table[3] = np.random.default_rng(0).integers(1, 2) + random.Random(0).randint(0, 0)
        local = []
        local.append(grid.spacing * factor() * table[3])
        return local[0]

    assert BODIES["fori_loop"](f).item() == 3
    jitted = frit.jit(lambda x: x * f())
    assert (jitted(1.0).item(), jitted.cache_size()) == (1, 1)


@pytest.mark.filterwarnings("error::frit.RetraceWarning")
@pytest.mark.parametrize(
    "f",
    [
        lambda: np.random.RandomState(0).rand(),
        lambda seed=3: np.random.RandomState(seed=seed).rand(),
        lambda: scipy.stats.norm(0, 2).ppf(0.9),
        lambda: sum(tqdm.tqdm(range(3))),
        lambda table=collections.defaultdict(float): table["new"],
    ],
)
def test_libraries_that_only_seem_to_have_state(f):
    assert BODIES["vmap"](f).tolist() == [1 + f()] * 3
    jitted = frit.jit(lambda x: x + f())
    assert [jitted(1.0).item() for _ in range(4)] == [1 + f()] * 4


def test_another_threads_change_is_not_the_functions():
    def f():
        seen = rate
        has_read.release()
        has_changed.acquire()
        return seen

    def change():
        nonlocal rate
        has_read.acquire()
        rate = 2.0
        has_changed.release()

    rate, has_read, has_changed = 1.0, threading.Lock(), threading.Lock()
    assert has_read.acquire() and has_changed.acquire()
    threading.Thread(target=change).start()
    frit.explain(lambda x: x * f(), 1.0)
    assert rate == 2


def test_a_first_time_flag_is_no_cache():
    seen = {}

    def f():
        is_first = "done" not in seen
        seen["done"] = True
        return float(is_first)

    with pytest.raises(frit.TracerError, match="seen"):
        BODIES["fori_loop"](f)
    assert seen == {}


def test_the_third_trace_warns_once_with_the_line():
    calls = []

    @frit.jit
    def f(x):
        calls.append(1)
        return x

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        counts = [(f(1), len(caught))[1] for _ in range(5)]
    assert counts == [0, 0, 1, 1, 1]
    assert "changes `calls`" in str(caught[0].message)
    line = f.__wrapped__.__code__.co_firstlineno + 2
    assert (caught[0].filename, caught[0].lineno) == (__file__, line)


def test_setting_up_once_costs_one_trace():
    class Layer:
        weights = None

        @frit.jit
        def __call__(self, x):
            if self.weights is None:
                self.weights = frit.ones_like(x) * 2
            self.is_ready = True
            return x * self.weights

    layer = Layer()
    with warnings.catch_warnings(action="error"):
        assert [layer(frit.ones(1)).item() for _ in range(5)] == [2] * 5
    layer.is_ready = False
    layer(frit.ones(1))
    assert layer.is_ready


@dataclasses.dataclass(slots=True)
class Record:
    value: object


def test_results_that_are_left_outside_arrive():
    class Simulation:
        @frit.jit
        def step(self, given):
            self.key, key = frit.random.split(self.key)
            self.u = self.u + frit.random.normal(key)
            self.log.append({"pair": (Record(self.u), 2 * self.u)})
            self.last.append(given)
            return self.u

    def simulate(step):
        simulation = Simulation()
        simulation.key, simulation.u, simulation.log = frit.random.key(0), frit.zeros(1), []
        simulation.last, given = collections.deque(maxlen=1), frit.ones(1)
        for _ in range(4):
            assert step(simulation, given) is simulation.u
        assert simulation.last[0] is given
        return [(each["pair"][0].value.item(), each["pair"][1].item()) for each in simulation.log]

    assert simulate(Simulation.step) == simulate(Simulation.step.__wrapped__)


def test_an_error_or_a_report_leaves_no_stand_in_outside():
    state = {"u": frit.zeros(2)}

    def f(i, fails):
        state["u"] = state["u"] + state["u"][i]
        assert not fails

    u = state["u"]
    with pytest.raises(AssertionError):
        frit.jit(f)(frit.asarray(0), True)
    with pytest.raises(IndexError):
        frit.jit(f)(frit.asarray(2), False)
    frit.explain(f, frit.asarray(0), False)
    assert state["u"] is u


@pytest.mark.parametrize("name", ["attribute", "list", "deque", "NumPy array", "SciPy"])
def test_finding_a_static_int_does_not_repeat_a_change(name):
    advance = stateful(name)
    expected = [[1.0 * advance()] * n for n in (1, 2, 2)]
    advance = stateful(name)
    jitted = frit.jit(lambda n: advance() * frit.ones(n))
    assert [jitted(n).tolist() for n in (1, 2, 2)] == expected


def test_a_change_that_cannot_be_taken_back_asks_for_static_argnums():
    counter = itertools.count()

    def f(n):
        return next(counter) * frit.ones(n)

    with pytest.raises(frit.TracerError, match="static_argnums"):
        frit.jit(f)(1)
    assert frit.jit(f, static_argnums=0)(1).tolist() == [1]


def test_a_body_cannot_change_an_object_of_a_librarys():
    table = pd.DataFrame({"n": [0]})
    points = scipy.stats.qmc.Halton(1, scramble=False)

    def counts(_, x):
        table.loc[0, "n"] += 1
        return x + table.loc[0, "n"]

    for body in counts, lambda _, x: x + points.random(1)[0, 0]:
        with pytest.raises(frit.TracerError, match="recorded once"):
            frit.fori_loop(0, 3, body, 0.0)
