"""One array or container that a transformation reaches, or gives back, by two routes."""

import threading

import numpy as np
import pandas as pd
import pytest

import frit


def by_grad(f):
    return lambda x, *rest: frit.value_and_grad(f)(x, *rest)[0]


def by_jvp(f):
    return lambda x: frit.jvp(f, (x,), (x,))[0]


def by_vjp(f):
    return lambda x: frit.vjp(f, x)[0]


def by_cond(f):
    return lambda x: frit.cond(True, f, f, x)


def by_scan(f):
    return lambda x: frit.scan(lambda carry, row: (carry, f(row)), 0, x)[1]


UPDATING = [by_grad, by_jvp, by_cond, by_scan, frit.vmap, frit.checkpoint]
RETURNING = [frit.jit, frit.checkpoint, by_jvp, by_vjp]


@pytest.mark.parametrize("transform", UPDATING)
def test_a_read_that_would_miss_an_update_is_refused(transform):
    x = frit.ones((2, 2))

    def bump(a):
        a += 1
        return x[0].sum()

    with pytest.raises(ValueError, match="another route"):
        transform(bump)(x)
    assert x.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("transform", UPDATING)
def test_other_elements_may_be_read_beside_an_update(transform):
    x = frit.ones((2, 4))

    def bump(a):
        a += 1
        return x[:, 2:].sum()

    assert frit.all(transform(bump)(x[:, :2]) == 4)
    assert x.tolist() == [[2, 2, 1, 1]] * 2


def test_a_read_before_the_update_is_stale_only_in_a_loop():
    x = frit.asarray([[1.0, 2], [3, 6]])

    def centre(a):
        a -= x.mean()
        return a.sum()

    with pytest.raises(ValueError, match="another route"):
        by_scan(centre)(x)
    assert frit.vmap(centre)(x).tolist() == [-3, 3]


def test_a_branch_that_returns_its_copy_still_sees_the_original():
    x = frit.ones(2)

    def bump(a):
        a += 1
        a += x
        return a

    assert by_cond(bump)(x).tolist() == [3, 3]


def test_grad_refuses_to_change_a_container_that_it_got_twice():
    def loss(first, second):
        first["w"] = first["w"] * 2
        return second["w"].sum()

    weights = {"w": frit.ones(2)}
    with pytest.raises(ValueError, match="another route"):
        by_grad(loss)(weights, weights)
    assert by_grad(loss)(weights, dict(weights)) == 2


@pytest.mark.parametrize("alias", [frit.asarray, pd.Series])
def test_jit_sees_that_another_array_shares_numpys_memory(alias):
    @frit.jit
    def bump(written, read):
        written += 1
        return read.sum()

    host = np.ones(2)
    with pytest.raises(ValueError, match="also reaches"):
        bump(host, alias(host, copy=False))
    assert bump(host, alias(host, copy=True)) == 2


@pytest.mark.parametrize("transform", RETURNING)
def test_returned_views_write_through(transform):
    x, outside = frit.zeros(3), frit.zeros(3)

    def views(a):
        made = a + 1
        return a[1:], outside[:1], made, made[::2]

    of_argument, of_outside, made, of_made = transform(views)(x)
    for view in (of_argument, of_outside, of_made):
        view[...] = 5
    assert (x.tolist(), outside.tolist(), made.tolist()) == ([0, 5, 5], [5, 0, 0], [5, 1, 5])


@pytest.mark.parametrize("transform", RETURNING)
def test_a_returned_view_that_cannot_write_through_is_read_only(transform):
    for view in transform(lambda a: a[1:])(np.zeros(3)), transform(lambda a: a.flat)(frit.zeros(3)):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1


@pytest.mark.parametrize("transform", [frit.jit, frit.checkpoint, by_grad])
def test_a_view_that_is_set_as_an_item_writes_through(transform):
    def note_tail(state):
        state["tail"] = state["all"][1:]
        return state["all"].sum()

    state = {"all": frit.zeros(2)}
    transform(note_tail)(state)
    state["tail"] += 1
    assert state["all"].tolist() == [0, 1]


@pytest.mark.parametrize("transform", [frit.jit, frit.checkpoint, by_grad, frit.vmap])
def test_an_item_with_a_late_error_is_not_set(transform):
    def look_up(state):
        state["x"] = state["x"][frit.asarray([0, 7]) + 0]
        return 0.0

    state = {"x": frit.ones((2, 2))}
    with pytest.raises(IndexError):
        transform(look_up)(state)
    assert state["x"].tolist() == [[1, 1], [1, 1]]


def test_a_function_with_a_rule_cannot_set_an_item():
    @frit.custom_jvp
    def count(state):
        state["calls"] += 1
        return state["calls"]

    count.defjvp(lambda primals, tangents: (primals[0]["calls"], tangents[0]["calls"]))
    with pytest.raises(frit.TracerError, match="sets 'calls'"):
        count({"calls": 0.0})


@pytest.mark.parametrize("transform", [frit.jit, frit.checkpoint, by_jvp, by_cond])
@pytest.mark.parametrize("convert", [np.asarray, frit.asarray])
def test_an_argument_keeps_its_layout(transform, convert):
    in_memory = transform(lambda a: a.ravel("K") + 0)
    rows = np.arange(6.0).reshape(3, 2)
    for host in rows, np.asfortranarray(rows):
        assert in_memory(convert(host)).tolist() == host.ravel("K").tolist()


def test_a_result_of_jit_keeps_its_layout():
    table = frit.jit(lambda: frit.zeros((2, 3), order="F"))()
    table.ravel("F")[1] = 7
    assert table[1, 0] == 7


@pytest.mark.parametrize("columns", [2, 10_000])
def test_jit_keeps_what_another_thread_writes_to_other_elements(columns):
    @frit.jit
    def bump_first(a):
        a[0] += frit.fori_loop(0, 300_000, lambda _, x: frit.sin(x), a[0, 0] * 0) + 1

    def work():
        for _ in range(5):
            bump_first(x)

    x, count = frit.zeros((2, columns)), 0
    thread = threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        x[1] += 1
        count += 1
        thread.join(0.001)
    assert x[:, 0].tolist() == [5, count]


def test_jvp_compares_the_labels_of_its_tangents():
    point = pd.Series({"a": 1.0, "b": 2.0})
    with pytest.raises(ValueError, match="labels"):
        frit.jvp(frit.square, (point,), (point[::-1],))
    assert frit.jvp(frit.square, (point,), (point,))[1].tolist() == [2, 8]


def test_the_type_of_a_number_argument_is_pythons():
    scale = frit.jit(lambda x, by: x * (2 if type(by) is int else 3))
    assert (scale(1.0, 1), scale(1.0, by=1), scale(1.0, 1.0)) == (2, 2, 3)


def test_a_type_that_is_only_printed_leaves_the_number_traced():
    @frit.jit
    def double(x):
        print(f"got a {type(x)}")
        return 2 * x

    assert (double(1.0), double(2.0), double.cache_size()) == (2, 4, 1)
