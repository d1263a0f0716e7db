"""Seeded Python functions with loops, branches, early exits, aliasing views and side effects.

Every float in them is a small whole number, so NumPy's result is exact in any order.
Run this file with a number of minutes, and perhaps a first seed, to compare many of them.
"""

import linecache
import random
import sys
import time
import warnings

import numpy as np

import frit

LENGTH = 12
VECTORS, INTS, FLOATS = ("x", "y", "u", "v"), ("n", "p", "q"), ("s", "t")
START = """\
def helper(a, i):
    for k in range(i % 5, 9):
        if a[k] > 3:
            return k
        a[k] += 1
    return -1


def f(x, y, m, n, s):
    u, v = np.zeros(12), y * 2
    p, q, t = 0, 1, 0
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters, self.loops, self.lines = [], 0, []
        self.has_effects = self.random.random() < 0.15
        self.has_aliases = self.random.random() < 0.4

    def choose(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def integer(self, depth=2):
        if depth == 0 or self.random.random() < 0.4:
            return self.choose(*INTS, *self.counters * 3, str(self.random.randint(-2, 9)))
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        return self.choose(
            *(f"({a} {op} {b})" for op in "+-*^&"),
            f"({a} // 2)",
            f"min({a}, {b})",
            f"max({a}, {b})",
            f"abs({a})",
            lambda: f"int({self.real(depth - 1)})",
            lambda: f"({a} if {self.condition(depth - 1)} else {b})",
            lambda: f"len({self.part()})",
        )

    def index(self):
        return self.choose(
            *self.counters * 2, f"{self.integer(1)} % 12", f"{self.integer(1)} % 12 - 12"
        )

    def part(self):
        start = self.choose("", self.integer(1), self.index())
        stop = self.choose("", self.integer(1), self.index(), f"{start or 0} + 3")
        return f"{self.vector()}[{start}:{stop}{self.choose('', '', '', ':2', ':-1')}]"

    def vector(self):
        return self.choose(
            *VECTORS, *VECTORS, lambda: f"m[{self.index()}]", lambda: f"m[:, {self.index()}]"
        )

    def element(self):
        return self.choose(
            *[lambda: f"{self.vector()}[{self.index()}]"] * 3,
            lambda: f"m[{self.index()}, {self.index()}]",
        )

    def real(self, depth=2):
        if depth == 0 or self.random.random() < 0.4:
            return self.choose(*FLOATS, "2.0", self.element, self.element)
        a, b = self.real(depth - 1), self.real(depth - 1)
        return self.choose(
            *(f"({a} {op} {b})" for op in "+-*"),
            f"max({a}, {b})",
            f"float({self.integer(depth - 1)})",
            lambda: f"{self.part()}.sum()",
            lambda: "{0}[{1}:] @ {2}[{1}:]".format(self.vector(), self.index(), self.vector()),
            lambda: f"{self.vector()}[{self.vector()} > {a}].sum()",
            lambda: f"sum({self.vector()}[g] for g in range({self.integer(1)} % 12))",
            lambda: f"({a} or {b})",
        )

    def condition(self, depth=2):
        if depth == 0 or self.random.random() < 0.6:
            operand = self.choose(lambda: self.integer, lambda: self.real)
            return f"{operand(1)} {self.choose('<', '>', '==', '!=', '>=')} {operand(1)}"
        a, b = self.condition(depth - 1), self.condition(depth - 1)
        return self.choose(
            f"({a} and {b})",
            f"({a} or {b})",
            f"(not {a})",
            lambda: f"0 <= {self.integer(1)} < 6",
            lambda: f"{self.integer(1)} in (1, 2, 5)",
        )

    def alias(self):
        a, b = self.random.sample(VECTORS, 2)
        return self.choose(
            f"{a}, {b} = {b}, {a}",
            f"{a}, {b} = {b}, {a}",
            f"{a} = {b}",
            f"{a} = {b}[::-1]",
            f"{a} = m[{self.index()}]",
        )

    def simple(self):
        a, b = self.random.sample(VECTORS, 2)
        index = self.index()
        return self.choose(
            *[lambda: f"{self.choose(*INTS)} = {self.integer()} % 11"] * 2,
            *[lambda: f"{self.choose(*FLOATS)} = {self.real()} % 7"] * 2,
            *[lambda: f"{self.element()} = {self.real()} % 7"] * 3,
            lambda: f"{self.element()} += 1",
            lambda: "{0}, {1} = {1}, {0}".format(self.element(), self.element()),
            lambda: f"{self.part()} = {self.real()} % 7",
            lambda: f"{self.part()} += 1",
            f"{a}[{index}:] = ({b}[{index}:] + m[3, {index}:]) % 7",
            f"{a}[{b} > 2] = ({a}[{b} > 2] + 1) % 7",
            f"{a} = ({b} + s) % 7",
            f"{a} += 1",
            "p += 1",
            f"q = helper({a}, {self.integer(1)})",
            *[self.alias] * (3 * self.has_aliases),
            *[f"log.append({self.real(1)})"] * (2 * self.has_effects),
        )

    def leave(self):
        inside = ("break", "continue") * 3 if self.loops else ()
        return self.choose(*inside, *["return s + 1, p, u + v"] * 3, "raise ValueError(f'at {p}')")

    def head(self, name):
        count = self.random.choice([3, 7, LENGTH, LENGTH])
        return self.choose(
            *[f"for {name} in range({count}):"] * 3,
            f"for {name} in range({count - 1}, -1, -{self.random.randint(1, 2)}):",
            f"for {name} in range({self.integer(1)} % 12):",
            f"for {name} in range({self.integer(1)} % 12, 12, 2):",
            f"for {name} in reversed(range({self.integer(1)} % 12)):",
            f"for {name}, t in enumerate({self.vector()}):",
            f"for {name}, t in zip(range({count}), {self.vector()}):",
            f"for {name} in (1, 5, 2):",
        )

    def block(self, level, depth):
        for _ in range(self.random.randint(1, 3)):
            self.statement(level, depth)

    def statement(self, level, depth):
        def write(text, more=0):
            self.lines.append("    " * (level + more) + text)

        kind = self.random.random() if depth else 1
        if kind < 0.25:
            write(f"if {self.condition()}:")
            self.block(level + 1, depth - 1)
            if self.random.random() < 0.3:
                write(self.leave(), 1)
            if self.random.random() < 0.5:
                write("else:")
                self.block(level + 1, depth - 1)
        elif kind < 0.6:
            name = f"i{len(self.counters)}"
            if kind < 0.5:
                write(self.head(name))
            else:
                write(f"{name} = -1")
                also = self.choose("", f" and {self.condition(1)}")
                write(f"while {name} < {self.choose('11', 'n % 11')}{also}:")
                write(f"{name} += 1", 1)
            self.counters.append(name)
            self.loops += 1
            self.block(level + 1, depth - 1)
            self.loops -= 1
            self.counters.pop()
            if self.random.random() < 0.15:
                write("else:")
                self.block(level + 1, 0)
        else:
            write(self.simple())


def source(seed):
    writer = Writer(seed)
    writer.block(1, 3)
    writer.block(1, 2)
    return (
        START
        + "\n".join(writer.lines)
        + "\n    return s + t, n + p + q, x + 2 * y + 3 * u + 5 * v\n"
    )


def define(text, name):
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    namespace = {"np": np, "log": [], "__name__": "generated"}
    exec(compile(text, name, "exec"), namespace)
    return namespace


def outcome(function, log, seed):
    """Its results or its error, with what it has changed. An error leaves jit's arguments alone."""
    rng = np.random.default_rng(seed)
    arrays = [rng.integers(0, 7, shape) * 1.0 for shape in (LENGTH, LENGTH, (LENGTH, LENGTH))]
    log.clear()
    try:
        results = function(*arrays, rng.integers(0, 11), rng.integers(0, 7) * np.float64(1))
        return [np.asarray(each).tolist() for each in (*results, *arrays, *log)]
    except ValueError as error:
        return str(error)


def compare(seed):
    """Returns whether `jit` has taken the function. It must then give what Python does."""
    text, name = source(seed), f"<random function {seed}>"
    namespace = define(text, name)
    plain, log = namespace["f"], namespace["log"]
    jitted = frit.jit(plain)
    try:
        for inputs in range(3):
            with warnings.catch_warnings(action="ignore", category=frit.RetraceWarning):
                found = outcome(jitted, log, inputs)
            assert found == outcome(plain, log, inputs), f"seed {seed}, inputs {inputs}:\n{text}"
    except frit.TracerError:
        return False
    finally:
        del linecache.cache[name]
    return True


if __name__ == "__main__":
    end = time.monotonic() + 60 * float(sys.argv[1])
    seed = first = int(sys.argv[2]) if sys.argv[2:] else random.randrange(10**9)
    taken = 0
    while time.monotonic() < end:
        frit.set_engine("compiled" if seed % 4 == 0 else "reference")
        taken += compare(seed)
        seed += 1
    print(
        f"jit took {taken} of {seed - first} functions from seed {first}, and refused the others."
    )
