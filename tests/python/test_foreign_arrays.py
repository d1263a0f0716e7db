"""An input that means more than its elements keeps that meaning, or is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
import xarray as xr

import frit
from frit import distributions as dist, infer

MASKED = np.ma.masked_equal([1.0, -9999, 3], -9999)
ABC = pd.Series({"a": 1.0, "b": 4.0, "c": 9.0})
CBA = pd.Series({"c": 3.0, "b": 2.0, "a": 1.0})
TABLE = pd.DataFrame(np.arange(9.0).reshape(3, 3) ** 2, columns=ABC.index)


class Lengths(np.ndarray):
    """A quantity, as Astropy and unyt make them."""

    unit = "km"


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Variable:
    """It gives a masked array, as a netCDF variable does."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def assign(value):
    frit.zeros(3)[...] = value


@pytest.mark.parametrize("name", ["mean", "min", "std", "argmin", "cumsum", "sqrt", "sort"])
def test_a_mask_is_kept_where_numpy_keeps_it(name):
    assert getattr(frit, name)(MASKED).tolist() == getattr(np, name)(MASKED).tolist()


@pytest.mark.parametrize(
    "call",
    [
        frit.asarray,
        frit.median,
        frit.linalg.norm,
        frit.special.erf,
        frit.add.reduce,
        frit.jit(frit.mean),
        frit.grad(frit.mean),
        frit.vmap(frit.sqrt),
        assign,
        lambda m: frit.array([[m], [m]]),
        lambda m: frit.array([1, m[1]]),
        lambda m: frit.concatenate([m, m]),
        lambda m: frit.matmul(m, m),
        lambda m: frit.sum(Variable(m)),
        lambda m: np.dot(frit.ones(3), m),
        lambda m: frit.arange(3)[m > 0],
        lambda m: frit.ones(3).__iadd__(m),
        lambda m: frit.cumsum(frit.ones(3), out=m.copy()),
        lambda m: frit.polyfit([0, 1, 2], m, 1),
        lambda m: frit.grad(lambda x: frit.multiply(x, m).sum())(1.0),
    ],
)
def test_a_mask_is_refused_elsewhere(call):
    with pytest.raises(TypeError, match="hidden elements"):
        call(MASKED)


def test_a_mask_that_hides_nothing_is_no_obstacle():
    assert frit.jit(frit.median)(np.ma.array([1.0, 2, 7], mask=False)) == 2


def test_a_masked_out_follows_the_result():
    out = MASKED.copy()
    assert frit.add(frit.ones(3), 1, out=out) is out
    assert out.tolist() == [2, 2, 2]


def test_a_unit_is_kept_or_refused():
    lengths = np.ones(2).view(Lengths)
    assert frit.cumsum(lengths).unit == "km"
    for call in (frit.asarray, frit.jit(frit.sum), lambda x: frit.array([x])):
        with pytest.raises(TypeError, match="would lose 'km'"):
            call(lengths)


def test_a_sparse_matrix_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        frit.sum(scipy.sparse.csr_array(np.eye(2)))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_stays_one():
    matrix = np.matrix([[1.0, 2], [3, 4]])
    assert (frit.abs(matrix) * matrix).tolist() == [[7, 10], [15, 22]]
    assert frit.sum(matrix, axis=1).shape == (2, 1)
    assert frit.allclose(frit.linalg.inv(matrix) * matrix, np.eye(2))
    with pytest.raises(TypeError, match=r"numpy\.matrix"):
        frit.jit(lambda x: x * x)(matrix)


def test_dlpack_is_enough_and_is_copied():
    host = np.ones(2)
    total, rows = frit.sum(OnlyDLPack(host)), frit.array([OnlyDLPack(host)])
    host += 1
    assert (total, rows.tolist()) == (2, [[1, 1]])


@pytest.mark.parametrize("label", [lambda x: x, xr.DataArray], ids=["pandas", "xarray"])
def test_labels_are_kept_where_numpy_keeps_them(label):
    abc, cba = label(ABC), label(CBA)
    assert not np.any(cba - frit.sqrt(abc))
    assert (cba - frit.clip(abc, 0, 4)).loc["c"] == -1
    assert frit.special.expit(cba).loc["a"] == pytest.approx(scipy.special.expit(1))
    total = frit.sum(abc.where(abc > 1))
    assert total == 13


def test_tables_are_aligned_and_reduced_by_label():
    assert frit.hypot(ABC, CBA).equals(np.hypot(ABC, CBA))
    assert frit.mean(TABLE, axis=0).equals(TABLE.mean())
    assert np.hypot(frit.ones(3), CBA).equals(np.hypot(1, CBA))
    assert frit.maximum.accumulate(CBA).equals(CBA.cummax())
    assert frit.transpose(TABLE).equals(TABLE.T)
    assert frit.clip(CBA, 2).equals(CBA.clip(2))
    assert frit.take(CBA, [5], fill_value=0, mode="fill") == 0
    assert frit.mean(TABLE, 0, keepdims=True).shape == (1, 3)


PAIRING = {
    "dot": frit.dot,
    "matmul": frit.matmul,
    "where": lambda x, y: frit.where(x > 2, x, y),
    "stack": lambda x, y: frit.stack([x, y]),
    "vstack": lambda x, y: frit.vstack((x, y)),
    "array": lambda x, y: frit.array([x, y]),
    "weights": lambda x, y: frit.average(x, weights=y),
    "corrcoef": frit.corrcoef,
    "fma": lambda x, y: frit.fma(x, y, 0),
    "columns": lambda x, y: frit.c_[x, y],
    "jit": frit.jit(frit.add),
    "vmap": frit.vmap(frit.add),
    "lstsq": lambda x, y: frit.linalg.lstsq(x.to_frame(), y)[0],
    "polyfit": lambda x, y: frit.polyfit(x, y, 1),
    "numpy": lambda x, y: np.where(frit.arange(3) > 0, x, y),
}


@pytest.mark.parametrize("call", PAIRING.values(), ids=PAIRING)
def test_elements_are_paired_only_if_their_labels_agree(call):
    assert isinstance(call(ABC, CBA[ABC.index]), frit.Array)
    for other in (CBA, CBA.set_axis(["x", "y", "z"])):
        with pytest.raises(ValueError, match=r"the labels 'a' and '[cx]' at position 0"):
            call(ABC, other)


@pytest.mark.parametrize(
    "call",
    [
        frit.grad(lambda x, y: (x * y).sum()),
        lambda x, y: frit.grad(lambda t: ((t * x - y) ** 2).sum())(1.0),
        lambda x, y: frit.vmap(lambda t: t * x - y)(frit.ones(2)),
        lambda x, y: frit.fori_loop(0, 2, lambda _, total: total + y, x),
    ],
)
def test_labels_must_agree_throughout_a_traced_function(call):
    with pytest.raises(ValueError, match="the labels"):
        call(ABC, CBA)
    for series in (ABC, CBA):
        assert frit.array_equal(call(series, series), call(series.values, series.values))


def test_a_traced_function_may_read_two_groups():
    other = CBA.set_axis(["x", "y", "z"])
    assert frit.grad(lambda t: (t * ABC).sum() + (t * other).sum())(1.0) == 20


def test_a_model_may_take_two_groups_but_not_two_orders():
    def model(first, second):
        for name, group in (("first", first), ("second", second)):
            centre = infer.sample(f"{name} centre", dist.Normal(0, 10))
            infer.sample(name, dist.Normal(centre, 1), obs=group)

    def fit(other):
        options = {"chains": 1, "warmup": 5, "draws": 5, "progress": False}
        return infer.nuts(model, ABC, other, key=frit.random.key(0), **options)

    assert len(fit(CBA.set_axis(["x", "y", "z"])).draws) == 2
    with pytest.raises(ValueError, match="the labels"):
        fit(CBA)


def test_pandas_takes_a_frit_mask_for_a_mask():
    mask, table = frit.asarray([False, True, True]), TABLE.copy()
    assert ABC[mask].tolist() == ABC.iloc[mask].tolist() == [4, 9]
    table.loc[mask, "a"] = -1
    table["is_late"] = mask
    assert table[table.is_late].a.tolist() == [-1, -1]


def test_labels_that_are_not_paired_may_differ():
    assert frit.concatenate([ABC, CBA]).tolist() == [1, 4, 9, 3, 2, 1]
    assert frit.outer(ABC, CBA).shape == (3, 3)
    assert frit.interp(CBA, ABC, ABC).tolist() == [3, 2, 1]
    assert frit.vstack([TABLE, TABLE[::-1]]).shape == (6, 3)
    with pytest.raises(ValueError, match="labels"):
        frit.concatenate([TABLE, TABLE[CBA.index]])


def test_a_vector_may_follow_the_columns_of_a_square_table():
    assert frit.dot(TABLE, ABC).tolist() == (TABLE @ ABC).tolist()
    with pytest.raises(ValueError, match="labels"):
        frit.dot(TABLE, CBA)


def test_named_axes_must_line_up():
    field = xr.DataArray(np.arange(4.0).reshape(2, 2), dims=("y", "x"))
    assert frit.subtract(field, field.T).values.tolist() == [[0, 0], [0, 0]]
    with pytest.raises(ValueError, match=r"the axes \('y', 'x'\) and \('x', 'y'\)"):
        frit.where(field > 1, field.T, 0)


@pytest.mark.parametrize("multiply", [lambda t: ABC * t, lambda t: np.multiply(ABC, t)])
def test_a_series_meets_a_traced_value(multiply):
    assert frit.grad(lambda t: multiply(t).sum())(1.0) == 14


@pytest.mark.parametrize("transform", [frit.jit, frit.grad])
def test_a_product_that_pandas_keeps_names_its_remedy(transform):
    with pytest.raises(frit.TracerError, match=r"frit.asarray\(table\) @ x"):
        transform(lambda x: (TABLE @ x).sum())(frit.ones(3))
    assert transform(lambda x: (frit.asarray(TABLE) @ x).sum())(frit.ones(3)).sum() == 204


def test_a_table_of_mixed_columns_takes_their_common_dtype():
    design = pd.get_dummies(pd.DataFrame({"dose": [0.5, 2], "arm": ["a", "b"]}))
    assert frit.asarray(design).tolist() == [[0.5, 1, 0], [2, 0, 1]]
    assert frit.jit(frit.matmul)(design, frit.arange(3.0)).tolist() == [1, 2]

    nullable = pd.DataFrame({"a": [1, None], "b": [2, 3]}, dtype="Int64")
    np.testing.assert_array_equal(frit.asarray(nullable), [[1, 2], [np.nan, 3]])
    with pytest.raises(TypeError, match="object"):
        frit.asarray(design.assign(name="x"))


def test_a_traced_value_comes_back_out_of_xarray():
    field = xr.DataArray(ABC)
    assert frit.jit(lambda t: frit.sum(frit.asarray(field * t)))(frit.ones(3)) == 14


def test_wrapped_functions_pickle_and_keep_their_aliases():
    for function in (frit.sum, frit.block, frit.linalg.solve):
        assert pickle.loads(pickle.dumps(function)) is function
    assert frit.amax is frit.max


def test_wrapped_functions_keep_their_documentation():
    assert "Zeros with the shape and dtype of a." in frit.zeros_like.__doc__
