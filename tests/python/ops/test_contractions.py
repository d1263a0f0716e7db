"""Which products go to BLAS, and the bits of those that do not."""

import numpy as np
import pytest
from against_numpy import FLOATS, assert_same, check, sample

import frit


def bits(x):
    return np.asarray(x).tobytes()


def whole_numbers(shape, seed=0):
    return sample(shape, np.int8, seed) % 9 - 4.0


def library_products(function, *arguments):
    kernels = frit.explain(frit.jit(function), *arguments).kernels
    return sum("matrix_product" in kernel.description for kernel in kernels)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
@pytest.mark.parametrize("shape", [(3, 2), (37, 17), (5, 64), (1100, 131), (9, 12_300)])
def test_a_product_with_a_vector_has_the_bits_of_its_sum(shape, vector_bytes, dtype):
    frit.set_engine("reference")
    frit.set_vector_bytes(vector_bytes)
    a, x = frit.asarray(sample(shape, dtype)), frit.asarray(sample((shape[1], 2), dtype, seed=1))
    turned = frit.eval(frit.asarray(np.ascontiguousarray(np.asarray(a).T)))
    for vector in (frit.eval(x[:, 0] + 0), x[::-1, 1]):
        expected = bits((a * vector).sum(1))
        assert bits(a @ vector) == expected
        assert bits(vector @ turned) == expected
        assert bits(turned.T[::-1] @ vector) == bits((a[::-1] * vector).sum(1))


def test_small_products_have_the_bits_of_their_sums(engine):
    a, b = frit.asarray(sample((19, 5, 7))), frit.asarray(sample((19, 7, 9), seed=1))
    expected = (a[..., None] * b[:, None]).sum(2)
    assert bits(a @ b) == bits(frit.vmap(frit.matmul)(a, b)) == bits(expected)
    assert bits(frit.einsum("bik,bkj->jbi", a, b)) == bits(expected.transpose(2, 0, 1))
    assert bits(frit.einsum("bik,bkj->ij", a, b)) == bits((a[..., None] * b[:, None]).sum((0, 2)))


def test_a_matrix_that_meets_a_vector_is_not_stored():
    a, x = frit.asarray(sample((600, 500))), frit.asarray(sample(500))
    report = frit.explain(frit.jit(lambda a, x: 2.0 * a @ x), a, x)
    assert (report.launches, report.temporary_bytes) == (1, 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: x[:, None] @ w,
        lambda x, w: w @ x[..., None],
        lambda x, w: frit.vmap(lambda v: w @ v)(x),
        lambda x, w: frit.vmap(lambda v: v @ w, 1)(x.T),
        lambda x, w: frit.vmap(frit.vmap(lambda v: frit.einsum("ij,j", w, v)))(
            x.reshape(20, 15, 40)
        ),
    ],
)
def test_many_vectors_times_one_matrix_are_one_product(function):
    x, w = frit.asarray(whole_numbers((300, 40))), frit.asarray(whole_numbers((40, 40), seed=1))
    w = frit.eval(w + w.T)
    assert_same(function(x, w).reshape(300, 40), np.asarray(x) @ np.asarray(w))
    assert library_products(function, x, w) == 1
    assert frit.explain(frit.jit(function), x, w).temporary_bytes <= x.nbytes


def test_the_gradient_of_a_mapped_network_is_that_of_its_batch():
    def loss(layers, x):
        for w in layers:
            x = frit.tanh(x @ w)
        return (x * x).sum()

    def mapped(layers, xs):
        return frit.vmap(loss, (None, 0))(layers, xs).sum()

    layers = [frit.asarray(sample((32, 32), seed=seed)) / 6 for seed in range(2)]
    xs = frit.asarray(sample((200, 32)))
    expected = [np.asarray(each) for each in frit.grad(loss)(layers, xs)]
    assert_same(frit.grad(mapped)(layers, xs), expected, atol=1e-11)
    assert library_products(frit.grad(mapped), layers, xs) == 5


@pytest.mark.parametrize(
    "subscripts",
    [
        "ik,kj->ji",
        "ki,jk->ij",
        "ik,akj->aij",
        "jk,aki->aji",
        "aik,bkj->abij",
        "iak,kbj->jbia",
        "aik,akj->iaj",
        "kai,ajk->ij",
        "kai,kaj->ij",
    ],
)
def test_axes_in_any_order_reach_blas(engine, subscripts):
    lengths = {"a": 3, "b": 2, "i": 30, "j": 35, "k": 40}
    inputs, output = subscripts.split("->")
    first, second = inputs.split(",")
    x, y, weights = (
        whole_numbers([lengths[label] for label in labels], seed)
        for seed, labels in enumerate((first, second, output))
    )
    check(lambda xp, x, y: xp.einsum(subscripts, x, y), x, y)
    assert library_products(lambda x, y: frit.einsum(subscripts, x, y), x, y) == 1
    slopes = frit.grad(lambda x, y: (frit.einsum(subscripts, x, y) * weights).sum(), (0, 1))(x, y)
    expected = [
        np.einsum(f"{output},{second}->{first}", weights, y),
        np.einsum(f"{output},{first}->{second}", weights, x),
    ]
    assert_same(slopes, expected)


def test_a_zero_weight_absorbs_an_infinite_slope():
    weights = frit.asarray([[1.0, 0.0], [0.0, 4.0]])
    slope = frit.grad(lambda x: frit.sqrt(weights @ x).sum())(frit.asarray([0.0, 1.0]))
    assert slope.tolist() == [np.inf, 1.0]


def test_a_gradient_keeps_the_sign_of_a_zero_product(engine):
    slope = frit.grad(lambda w: -(w @ frit.asarray([0.0, 1.0])).sum())(frit.ones((3, 2)))
    assert frit.signbit(slope).all()
