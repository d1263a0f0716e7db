"""Random expressions on the Python ints a, b and c."""

EDGES = [0, 1, -1, 2, 7, -5, 63, 64, 2**31, 2**32 - 1, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
CONSTANTS = [*EDGES, 31, 10**9 + 7, 2**63, 2**64 - 1, 2**64, 2**100 + 7, -(2**70)]
COUNTS = ["1", "13", "32", "64", "70", "(a & 63)", "(b % 100)"]
REDUCTIONS = [
    *("& 0xFFFFFFFF", "& 0xFFFFFFFFFFFFFFFF", "% 2**32", "% 2**64", "% 3", "% -97", "% c"),
    *("% 1000000007", "% (2**61 - 1)", "% (2**63 + 9)", "% (2**64 - 59)"),
]


def arguments(rng):
    def one():
        limit = 2 ** rng.choice([4, 33, 63])
        return rng.choice(EDGES) if rng.random() < 0.5 else rng.randrange(-limit, limit)

    return one(), one(), one()


def leaf(rng):
    return rng.choice("abc") if rng.random() < 0.65 else f"({rng.choice(CONSTANTS)})"


def polynomial(rng, depth):
    """Sums, products, shifts and bit operations."""
    if depth == 0:
        return leaf(rng)
    first, choice = polynomial(rng, depth - 1), rng.random()
    if choice < 0.6:
        return f"({first} {rng.choice('++--***&|^')} {polynomial(rng, rng.randrange(depth))})"
    if choice < 0.85:
        return f"({first} {rng.choice(['<<', '>>'])} {rng.choice(COUNTS)})"
    if choice < 0.92:
        return f"({rng.choice('-~')}{first})"
    return f"({leaf(rng)} ** {rng.randrange(4)})"


def reduced(rng):
    return f"({polynomial(rng, rng.randint(1, 3))} {rng.choice(REDUCTIONS)})"


def anything(rng, depth):
    if depth == 0:
        return leaf(rng) if rng.random() < 0.9 else rng.choice(["0.5", "(-2.0)", "0.0", "2.0**53"])
    first, choice = anything(rng, depth - 1), rng.random()
    if choice < 0.7:
        operator = rng.choice(["+", "-", "*", "/", "//", "%", "&", "|", "^", "<", "==", ">="])
        return f"({first} {operator} {anything(rng, rng.randrange(depth))})"
    if choice < 0.76:
        return f"({first} {rng.choice(['<<', '>>'])} ({leaf(rng)} % 90 - 9))"
    if choice < 0.8:
        return reduced(rng)
    if choice < 0.83:
        return f"pow({polynomial(rng, 1)}, a & 0xFFFFFFFFFF, c)"
    if choice < 0.88:
        return f"round({first}, {rng.randint(-3, 3)})"
    return f"({rng.choice(['-', '+', 'abs'])}({first}))"
