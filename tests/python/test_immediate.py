"""Small work on computed arrays is done at the call, with the bits that the engines give."""

import itertools
import operator

import numpy as np
import pytest

import frit

DTYPES = ["bool", "int8", "uint32", "int64", "uint64", "float32", "float64", "complex128"]
NUMBERS = [True, 0, 2, -1, 3, 300, 0.5, 2.0, -2.5, 1e300, 1 + 2j, np.float64(2), np.int64(3)]
UFUNCS = sorted(
    {x for x in vars(frit).values() if isinstance(x, frit.ufunc)} - {frit.matmul},
    key=lambda each: each.__name__,
)


def sample(dtype):
    values = np.array([0.0, -0.0, 1, -1, 2, 7.3, -100.6, 0.5, np.inf, np.nan, 1e-310])
    with np.errstate(all="ignore"):
        if dtype == "complex128":
            return values + 1j * np.roll(np.nan_to_num(values, posinf=3), 3)
        return (values if "float" in dtype else np.nan_to_num(values, posinf=5) // 1).astype(dtype)


def outcome(engine, function, *arguments):
    frit.set_engine(engine)
    own = [frit.array(x) if isinstance(x, np.ndarray) else x for x in arguments]
    try:
        result = np.asarray(function(*own))
    except (TypeError, ValueError, OverflowError, IndexError) as error:
        return type(error)
    parts = np.stack([result.real, result.imag]) if result.dtype.kind == "c" else result
    return result.dtype, result.shape, np.where(parts != parts, 0, parts).tobytes(), str(result)


def agrees(function, *arguments):
    found, expected = (outcome(engine, function, *arguments) for engine in ("auto", "reference"))
    assert found == expected, arguments


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda each: each.__name__)
def test_a_ufunc_has_the_engines_bits(ufunc):
    arrays = list(map(sample, DTYPES))
    for x in arrays:
        if ufunc.nin == 1:
            agrees(ufunc, x)
            assert outcome("auto", lambda x: ufunc(x[5]), x) == outcome(
                "reference", lambda x: ufunc(x)[5], x
            )
            continue
        for y in arrays:
            agrees(ufunc, x[:, None], y)
        for y in NUMBERS:
            agrees(ufunc, x, y)
            agrees(ufunc, y, x)


@pytest.mark.parametrize("name", ["iadd", "imul", "itruediv", "ifloordiv", "ipow", "iand", "set"])
def test_an_update_has_the_engines_bits(name):
    def update(x, y):
        x[::-1] = y if name == "set" else getattr(operator, name)(x[::-1], y)
        return x

    arrays = list(map(sample, DTYPES))
    for x, y in itertools.product(arrays, [*arrays, *NUMBERS]):
        agrees(update, x, y)


@pytest.mark.parametrize("dtypes", ["dd", "ff", "DD", "dD", "Ff", "fd", "ll"])
def test_a_product_has_the_engines_bits(dtypes):
    rng = np.random.default_rng(0)
    for rows, inner, columns in itertools.product([0, 1, 3, 20], [1, 5, 70, 130], [0, 1, 4, 20]):
        shapes = (rows, inner) if rows else (inner,), (inner, columns) if columns else (inner,)
        x, y = (
            (9 * rng.normal(size=shape) + (1j * rng.normal(size=shape) if c in "FD" else 0)).astype(
                c
            )
            for shape, c in zip(shapes, dtypes, strict=True)
        )
        agrees(operator.matmul, x, y)
        agrees(lambda x, y: frit.dot(y[::-1].T, x.T[::-1]), x, y)


def random_key(rng, shape):
    def item(length):
        ends = [None, *range(-length - 1, length + 2)]
        if length and rng.random() < 0.35:
            return int(rng.integers(-length, length))
        start, stop = (ends[rng.integers(len(ends)) * rng.integers(2)] for _ in range(2))
        return slice(start, stop, [None, None, 2, -1, -3][rng.integers(5)])

    count = rng.integers(len(shape) + 1)
    is_at_end = rng.random() < 0.3
    items = list(map(item, shape[len(shape) - count :] if is_at_end else shape[:count]))
    if rng.random() < 0.3:
        items.insert(rng.integers(count + 1), None)
    return (..., *items) if is_at_end else tuple(items)


@pytest.mark.parametrize("seed", range(40))
def test_views_and_writes_follow_numpy(seed):
    rng = np.random.default_rng(seed)
    shape = [(4, 5, 3), (7, 1, 6), (30, 40, 4), (50,)][seed % 4]
    host = np.arange(np.prod(shape)).reshape(shape) * [1, 0.5, 1 + 2j][seed % 3]
    host = np.array(host, order="F" if seed % 5 == 0 else "C")
    pairs = [(frit.array(host), host)]
    copies = []
    for _ in range(120):
        own, model = pairs[rng.integers(len(pairs))]
        key, action = random_key(rng, model.shape), rng.integers(9)
        if action < 3 and isinstance(model[key], np.ndarray):
            pairs.append((own[key], model[key]))
        elif action == 3:
            pairs.append((own.T, model.T))
        elif action == 4 and model.flags.c_contiguous:
            pairs.append((own.reshape(1, -1), model.reshape(1, -1)))
        elif action == 5:
            own[key] = model[key] = int(rng.integers(99))
        elif action == 6:
            own[key] += frit.flip(own[key])
            model[key] += np.flip(model[key])
        elif action == 7:
            own[key], model[key] = frit.flip(own[key]) - 1, np.flip(model[key]) - 1
        else:
            copies += [(own[key].copy(), model[key].copy()), (own[key] * 2, model[key] * 2)]
    for own, model in pairs + copies:
        np.testing.assert_array_equal(own, model, strict=True)
    for own, model in pairs:
        assert frit.jit(lambda own=own: own + 0)().tolist() == model.tolist()


def test_small_steps_leave_nothing_pending():
    a, x = frit.asarray(np.ones((100, 100))), frit.asarray(np.ones(100))
    a[3, :9] += x[:9]
    y = frit.concatenate([frit.exp(a[3] @ a), frit.sort(x)]).sum() * x
    launches = frit.stats()["launches"]
    frit.eval(a, y)
    assert frit.stats()["launches"] == launches


def test_a_shape_can_be_set():
    x = frit.arange(12)
    evens, tail = x[::2], x[6:]
    x.shape = 3, -1
    tail.shape = 2, 3
    x[1, 2] = 60
    evens += 100
    tail[1] = 0
    assert x.tolist() == [[100, 1, 102, 3], [104, 5, 160, 7], [108, 0, 0, 0]]
    assert evens.tolist() == [100, 102, 104, 160, 108, 0]
    with pytest.raises(AttributeError, match="reshape"):
        x.T.shape = 12
    with pytest.raises(AttributeError, match="reshape"):
        frit.jit(lambda x: setattr(x, "shape", 12))(x)
