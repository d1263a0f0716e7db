"""What a jitted function reads from outside is checked at each call."""

import collections
import dataclasses
import decimal
import functools
import gc
import importlib
import logging
import os
import sys
import types
import weakref
from threading import Lock

import numpy as np
import pandas as pd
import pytest
import scipy.interpolate

import frit

pytestmark = pytest.mark.filterwarnings("error::frit.RetraceWarning")


def agree(f, jitted, *arguments):
    np.testing.assert_allclose(jitted(*arguments), f(*arguments), rtol=1e-12)


PRELUDE = """
import argparse, collections, dataclasses, functools, operator, types, enum, fractions, weakref
import numpy as np, frit
"""

# Each has the statements that define f, and then one that changes what f gives.
CHANGES = {
    "number": ("dt = 0.1\ndef f(x): return x * dt", "dt = 0.5"),
    "type of number": ("n = 3\ndef f(x): return x * len(str(n))", "n = 3.0"),
    "sign of zero": ("z = 0.0\ndef f(x): return frit.copysign(x, z)", "z = -0.0"),
    "flag": ("on = True\ndef f(x): return x if on else -x", "on = False"),
    "shadowed builtin": ("def f(x): return abs(-x)", "abs = lambda x: x"),
    "in a lambda": ("c = 1\ndef f(x): return (lambda: x * c)()", "c = 2"),
    "in a generator": ("c = 1\ndef f(x): return sum(x * c for _ in range(2))", "c = 2"),
    "in a loop": ("c = 1\ndef f(x): return frit.fori_loop(0, 2, lambda _, y: y + c, x)", "c = 2"),
    "in eval": ("c = 1\ndef f(x): return x * eval('c')", "c = 2"),
    "under grad": ("c = 1\nf = frit.grad(lambda x: (c * x * x).sum())", "c = 2"),
    "under vmap": ("c = 1\nf = frit.vmap(lambda x: c * x)", "c = 2"),
    "helper": ("g = lambda x: x\ndef f(x): return g(x)", "g = lambda x: -x"),
    "library helper": ("g = frit.sin\ndef f(x): return g(x)", "g = frit.cos"),
    "helper's global": ("c = 1\ng = lambda x: c * x\ndef f(x): return g(x)", "c = 2"),
    "helper's code": (
        "g = lambda x: x\ndef f(x): return g(x)",
        "g.__code__ = (lambda x: -x).__code__",
    ),
    "warm jitted helper": (
        "c = 1\ng = frit.jit(lambda x: c * x)\ng(frit.ones(2))\ndef f(x): return g(x)",
        "c = 2",
    ),
    "cell of a jitted helper": (
        "def make():\n c = [1]\n return c, frit.jit(lambda x: c[0] * x)\n"
        "box, g = make()\ng(frit.ones(2))\ndef f(x): return g(x)",
        "box[0] = 2",
    ),
    "closure from a cache": (
        "@functools.cache\ndef make():\n c = 1\n def put(v):\n  nonlocal c\n  c = v\n"
        " return put, lambda x: c * x\nmake()\ndef f(x): return make()[1](x)",
        "make()[0](2)",
    ),
    "default": ("def f(x, c=1): return c * x", "f.__defaults__ = (2,)"),
    "mutable default": ("def f(x, *, c=[1]): return c[0] * x", "f.__kwdefaults__['c'][0] = 2"),
    "function's attribute": ("def f(x): return f.c * x\nf.c = 1", "f.c = 2"),
    "partial": ("w = np.ones(2)\nf = functools.partial(operator.mul, w)", "w[0] = 2"),
    "dispatch": (
        "c = 1\ng = functools.singledispatch(lambda x: c * x)\ndef f(x): return g(x)",
        "c = 2",
    ),
    "item": ("p = {'a': [1, 2]}\ndef f(x): return x * p['a'][-1]", "p['a'].append(3)"),
    "new key": ("p = {}\ndef f(x): return x * p.get('a', 1)", "p['a'] = 2"),
    "order of keys": (
        "p = collections.OrderedDict(a=1, b=2)\ndef f(x): return x * [*p.values()][0]",
        "p.move_to_end('a')",
    ),
    "length": ("p = [1]\ndef f(x): return x * len(p)", "p.append(1)"),
    "layers": (
        "p = [(frit.ones(2), 1)]\ndef f(x): return sum(w * x + b for w, b in p)",
        "p[0] = (p[0][0] * 3, 1)",
    ),
    "set": ("p = {1}\ndef f(x): return x * (2 in p)", "p.add(2)"),
    "deque": ("p = collections.deque([1])\ndef f(x): return x * p[0]", "p.appendleft(2)"),
    "fraction": ("p = fractions.Fraction(1, 2)\ndef f(x): return x * float(p)", "p *= 3"),
    "namespace": ("p = types.SimpleNamespace(a=1)\ndef f(x): return x * p.a", "p.a = 2"),
    "options": ("p = argparse.Namespace(a=1)\ndef f(x): return x * p.a", "p.a = 2"),
    "alias": ("class P: pass\np = P()\np.a = 1\ndef f(x):\n q = p\n return x * q.a", "p.a = 2"),
    "slot": ("class P: __slots__ = 'a',\np = P()\np.a = 1\nf = lambda x: x * p.a", "p.a = 2"),
    "class attribute": ("class P: a = 1\nclass Q(P): pass\nf = lambda x: x * Q().a", "P.a = 2"),
    "shadowed attribute": ("class P: a = 1\np = P()\nf = lambda x: x * p.a", "p.a = 2"),
    "property": (
        "class P:\n b = property(lambda self: self.a)\np = P()\np.a = 1\nf = lambda x: x * p.b",
        "p.a = 2",
    ),
    "method": (
        "class P:\n def g(self, x): return x\np = P()\nf = lambda x: p.g(x)",
        "P.g = lambda self, x: -x",
    ),
    "operator": (
        "class P:\n def __mul__(self, x): return x\np = P()\nf = lambda x: p * x",
        "P.__mul__ = lambda self, x: -x",
    ),
    "callable object": (
        "class P:\n def __call__(self, x): return self.a * x\nf = P()\nf.a = 1",
        "f.a = 2",
    ),
    "bound method": (
        "class P:\n def g(self, x): return self.a * x\np = P()\np.a = 1\nf = p.g",
        "p.a = 2",
    ),
    "getattr": (
        "class P: pass\np = P()\np.a = 1\nn = 'a'\nf = lambda x: x * getattr(p, n)",
        "p.a = 2",
    ),
    "missing attribute": (
        "class P: pass\np = P()\nf = lambda x: x * getattr(p, 'a', 1)",
        "p.a = 2",
    ),
    "attribute dict": (
        "class P(dict): __getattr__ = dict.__getitem__\np = P(a=1)\nf = lambda x: x * p.a",
        "p['a'] = 2",
    ),
    "fields for a library": (
        "@dataclasses.dataclass\nclass P: a: int = 1\np = P()\n"
        "f = lambda x: x * dataclasses.astuple(p)[0]",
        "p.a = 2",
    ),
    "fields for frit": (
        "@dataclasses.dataclass\nclass P: a: int = 1\np = P()\n"
        "f = lambda x: x * frit.tree_leaves(p)[0]",
        "p.a = 2",
    ),
    "nested fields": (
        "@dataclasses.dataclass\nclass P: a: object\np = P(P(1))\n"
        "f = lambda x: x * dataclasses.asdict(p)['a']['a']",
        "p.a.a = 2",
    ),
    "attribute getter": (
        "class P: pass\np = P()\np.a = 1\nget = operator.attrgetter('a')\nf = lambda x: x * get(p)",
        "p.a = 2",
    ),
    "weak reference": (
        "class P: pass\np = P()\np.a = 1\nr = weakref.ref(p)\nf = lambda x: x * r().a",
        "p.a = 2",
    ),
    "metaclass": ("class M(type): a = 1\nP = M('P', (), {})\nf = lambda x: x * P.a", "M.a = 2"),
    "class of an object": (
        "class P: a = 1\nclass Q: a = 2\np = P()\nf = lambda x: x * p.a",
        "p.__class__ = Q",
    ),
    "proxy": ("p = {0: 1}\nq = types.MappingProxyType(p)\nf = lambda x: x * q[0]", "p[0] = 2"),
    "attribute of a jitted helper": (
        "g = frit.jit(lambda x: g.c * x)\ng.c = 1\nf = lambda x: g(x)",
        "g.c = 2",
    ),
    "new overload": (
        "g = functools.singledispatch(lambda c: 1)\nf = lambda x: x * g('a')",
        "g.register(str, lambda c: 2)",
    ),
    "memoised result": ("g = functools.cache(lambda: [1])\nf = lambda x: x * g()[0]", "g()[0] = 2"),
    "earlier memoised result": (
        "g = functools.lru_cache(lambda n: np.ones(n))\ng(2)\nf = lambda x: x * g(2)",
        "g(2)[0] = 2",
    ),
    "memoised frit array": (
        "g = functools.cache(lambda: frit.ones(2))\nf = lambda x: x * g()",
        "g()[0] = 2",
    ),
    "cleared cache": (
        "c = 1\ng = functools.cache(lambda: c)\ng()\nf = lambda x: x * g()",
        "c = 2\ng.cache_clear()",
    ),
    "sentinel": ("a, b = object(), object()\nf = lambda x: x * (a == b)", "b = a"),
    "identity": ("a, b = [1], [1]\nf = lambda x: x * (a is b)", "b = a"),
    "enumerator": ("E = enum.Enum('E', 'a b')\ne = E.a\nf = lambda x: x * e.value", "e = E.b"),
    "frit array": ("w = frit.ones(2)\nf = lambda x: x * w", "w = w + 1"),
    "shape of frit array": ("w = frit.ones(2)\nf = lambda x: x * w.sum()", "w = frit.ones(3)"),
    "view": ("m = frit.eye(2)\nw = m[0]\nf = lambda x: x * w + m[1]", "m = m + 1"),
    "other view": ("m = frit.eye(2)\nw = m[0]\nf = lambda x: x * w", "w = m[1]"),
    "twins": ("a = b = frit.ones(2)\nf = lambda x: x * a - b", "b = b + 1"),
    "mask": ("m = frit.arange(2) > 0\nf = lambda x: x[m]", "m = ~m"),
    "key": (
        "k = frit.random.key(0)\nf = lambda x: x * frit.random.normal(k)",
        "k = frit.random.key(1)",
    ),
    "NumPy input": ("w = np.ones(2)\nf = lambda x: x * w", "w[1] = 5"),
    "NumPy on the host": ("w = np.ones(2)\nf = lambda x: x * w * w.sum()", "w[1] = 5"),
    "NumPy by two routes": ("w = np.ones(2)\nv = w[:]\nf = lambda x: x * w + v[1]", "w[1] = 5"),
    "NumPy in a loop": (
        "w = np.ones(2)\ndef f(x):\n for h in (np.ones(2), x): x = x + h * w\n return x",
        "w[1] = 5",
    ),
    "NumPy in a helper": (
        "w = np.ones(2)\ng = lambda h: h * w\nf = lambda x: g(x) + g(2.0)",
        "w[1] = 5",
    ),
    "NumPy columns": ("w = np.eye(2, 3).T\nf = lambda x: x * w[2, 1]", "w[2, 1] = 5"),
    "NumPy strides": ("w = np.ones(4)[::2]\nf = lambda x: x * w[1]", "w[1] = 5"),
    "NumPy mask": ("m = np.arange(2) > 0\nf = lambda x: x[m]", "m[:] = ~m"),
    "NumPy indices": ("i = np.array([0])\nf = lambda x: x[i]", "i[0] = 1"),
    "NumPy shape": ("w = np.ones(2)\nf = lambda x: x * w.size", "w = np.ones(3)"),
    "NumPy scalar": ("w = np.float32(1)\nf = lambda x: x * w", "w = np.float32(2)"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_outside_is_seen(name):
    definition, change = CHANGES[name]
    notebook = {"__name__": "notebook"}
    exec(PRELUDE + definition, notebook)
    f, x = notebook["f"], frit.asarray([1.0, 2.0])
    jitted = frit.jit(f)
    for _ in range(4):
        before = jitted(x).tolist()
        agree(f, jitted, x)
    assert jitted.cache_size() == 1
    exec(change, notebook)
    assert jitted(x).tolist() != before
    agree(f, jitted, x)


@pytest.fixture
def traces(capsys):
    """How often the functions have printed since it was last called."""
    return lambda: len(capsys.readouterr().out.splitlines())


def test_arrays_are_inputs(traces):
    class Model:
        @frit.jit
        def predict(self, x):
            print()
            return self.weights @ x + frit.sin(self.host) * offsets[0]

    model, offsets = Model(), [None]
    for step in range(5):
        model.weights, model.host = frit.full((2, 2), step), np.full(2, float(step))
        offsets[0] = frit.asarray(step + 1.0)
        expected = 2 * step + np.sin(step) * (step + 1)
        np.testing.assert_allclose(model.predict(frit.ones(2)), [expected] * 2)
    assert traces() == 1


def test_what_is_not_read_may_change(traces):
    class Run:
        @frit.jit
        def step(self, x):
            print()
            logging.getLogger(__name__).warning("tracing %s", x.shape)
            if settings.get("is_noisy"):
                self.history.append(generator.normal())
            with lock:
                return x * self.dt * settings["scale"] * table.shape[0] * len(table) * factor(2)

    factor, generator, lock = functools.cache(lambda n: n), np.random.default_rng(0), Lock()
    run, settings, table = Run(), {"scale": 2, "log": []}, np.ones(1)
    run.dt, run.history, run.file = 0.5, [], sys.stdin
    for step in range(5):
        assert run.step(1.0).item() == 2
        run.history.append(generator.normal())
        settings["log"].append(step)
        table += 1
        factor(step)
    assert traces() == 1


def test_settings_that_alternate_keep_their_traces(traces):
    @frit.jit
    def f(x):
        print()
        return -x if is_negative else x

    for step in range(6):
        is_negative = step % 2 == 1
        assert f(1).item() == (-1) ** step
    assert traces() == 2


@pytest.mark.parametrize("kind", [float, int, np.float32])
def test_a_number_that_keeps_changing_compiles_little(kind):
    @frit.jit
    def f(x):
        return frit.fori_loop(0, 3, lambda _, x: x + (rate * 2), x)

    frit.set_engine("compiled")

    def count():
        return frit.stats()["compiles"] + frit.stats()["disk_cache_hits"]

    x, before = frit.eval(frit.zeros(7)), count()
    for rate in map(kind, range(5, 30)):
        assert f(x).tolist() == [6 * rate] * 7
    assert count() - before <= 3
    assert f.cache_size() <= 4


def test_a_module_of_the_users_is_read(tmp_path, monkeypatch):
    (tmp_path / "users_settings.py").write_text("dt = 1\ndef g(x): return x * dt\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "users_settings", raising=False)

    def imports(x):
        from users_settings import dt

        return x * dt

    importing = frit.jit(imports)
    assert importing(1).item() == 1
    settings = importlib.import_module("users_settings")
    functions = importing, frit.jit(lambda x: x * settings.dt), frit.jit(lambda x: settings.g(x))
    for settings.dt in 2, 3:
        assert [f(1).item() for f in functions] == [settings.dt] * 3


def test_objects_of_libraries_are_compared(monkeypatch):
    table = pd.DataFrame({"a": [1.0, 2.0]})
    spline = scipy.interpolate.CubicSpline([0, 1, 2], [1.0, 1, 1])
    monkeypatch.setenv("FRIT_TEST_SCALE", "1")

    def f(x):
        return x * table["a"].to_numpy() * spline(0.5) * int(os.getenv("FRIT_TEST_SCALE"))

    jitted = frit.jit(f)
    for _ in range(4):
        agree(f, jitted, 1.0)
    table.loc[0, "a"] = 7
    agree(f, jitted, 1.0)
    spline.c *= 2
    agree(f, jitted, 1.0)
    monkeypatch.setenv("FRIT_TEST_SCALE", "3")
    assert jitted(1.0).tolist() == [42, 12]


def test_static_arguments_are_read_too():
    @dataclasses.dataclass
    class Particle:
        v: object
        mass = 1

    f = frit.jit(lambda particle, options, g: particle.v * particle.mass * options.a * g())
    scale = 1
    options = type("Options", (), {})()
    options.a = 1

    def g():
        return scale

    assert f(Particle(1), options, g).item() == 1
    Particle.mass = 2
    assert f(Particle(1), options, g).item() == 2
    options.a = 3
    assert f(Particle(1), options, g).item() == 6
    scale = 5
    assert f(Particle(1), options, g).item() == 30


@pytest.mark.parametrize(
    "pair",
    [
        ({3: 1}, {3.0: 1}),
        ({(1,): 1}, {(True,): 1}),
        (0j, complex(0, -0.0)),
        (np.float32(0), np.float32(-0.0)),
        (frozenset([1]), frozenset([1.0])),
        (decimal.Decimal("1.0"), decimal.Decimal("1.00")),
        (range(0, 1, 2), range(1)),
    ],
)
def test_equal_values_that_differ_get_their_own_traces(pair):
    f = frit.jit(repr, static_argnums=0)
    assert [f(each) for each in pair * 2] == [repr(each) for each in pair * 2]
    assert f.cache_size() == 2


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_traces_keep_no_object_alive(no_collector):
    class Model:
        def scale(self):
            return self.weights

        @frit.jit
        def score(self, x, scale):
            return (scale() * x * self.host * current.a).sum()

    model, current = Model(), types.SimpleNamespace(a=frit.ones(2))
    model.weights, model.host = frit.ones(2), np.ones(2)
    assert model.score(1.0, model.scale).item() == 2
    references = [weakref.ref(each) for each in (model, model.weights, model.host, current.a)]
    model = current = None
    assert [each() for each in references] == [None] * 4
    assert Model.score.cache_size() == 0


def test_a_profiler_goes_on_hearing():
    def f(x):
        return x * scale

    scale, heard = 2, collections.Counter()

    def profiler(frame, event, _):
        return heard.update([(frame.f_code.co_name, event)])

    sys.setprofile(profiler)
    try:
        jitted = frit.jit(f)
        jitted(1)
        assert sys.getprofile() is profiler
    finally:
        sys.setprofile(None)
    scale = 3
    assert (heard["f", "call"], jitted(1).item()) == (1, 3)


def test_a_call_from_a_debuggers_prompt_is_not_kept():
    scale, results = 2, []
    jitted = frit.jit(lambda x: x * scale)
    sys.settrace(lambda *_: results.append(jitted(1).item()))
    (lambda: None)()
    sys.settrace(None)
    scale = 3
    assert (results, jitted(1).item()) == ([2], 3)


THRESHOLD = 1
TABLE = pd.DataFrame({"a": [1, 2, 3]})


def test_names_in_strings(monkeypatch):
    class Settings:
        step = 1

    settings = Settings()

    def f(x):
        return x + len(TABLE.query("a > @THRESHOLD")) + int("{.step}".format(settings))  # noqa: UP032

    jitted = frit.jit(f)
    agree(f, jitted, 1.0)
    settings.step = 5
    agree(f, jitted, 1.0)
    monkeypatch.setitem(globals(), "THRESHOLD", 0)
    agree(f, jitted, 1.0)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x + pd.Timestamp("now").year,
        lambda x: x + np.datetime64("today").astype(int),
    ],
)
def test_the_date_now_is_read_at_each_call(f):
    jitted = frit.jit(f)
    with pytest.warns(frit.RetraceWarning, match="reads the clock"):
        [jitted(1) for _ in range(3)]
