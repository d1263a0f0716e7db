"""Containers, arrays and views stay the caller's own through every transformation."""

import dataclasses

import numpy as np
import pytest

import frit


@dataclasses.dataclass
class State:
    x: object
    t: object


@pytest.mark.parametrize(
    "select",
    [
        lambda a: a[1:, ::2],
        lambda a: a.T,
        lambda a: a.reshape(-1)[3:],
        lambda a: frit.jit(lambda b: b[1])(a.T),
    ],
)
@pytest.mark.parametrize("transform", [frit.jit, frit.checkpoint])
@pytest.mark.parametrize("given", [lambda a: a, lambda a: a.T])
def test_a_view_of_an_argument_is_a_view_of_the_callers_array(select, transform, given):
    array, reference, f = frit.zeros((3, 3)), frit.zeros((3, 3)), transform(select)
    for _ in range(2):
        f(given(array))[...] += 1
        select(given(reference))[...] += 1
    assert array.tolist() == reference.tolist()


def test_results_that_share_elements_go_on_sharing():
    weights = frit.zeros(3)

    @frit.jit
    def f(x):
        y, items = x + 1, []
        return y, y, y[1:], items, items, weights, weights[:1]

    for _ in range(2):
        y, twin, tail, items, same_items, own, head = f(frit.zeros(3))
        tail += 1
        head += 1
        assert y.tolist() == [1, 2, 2]
        assert y is twin and items is same_items and own is weights
    assert weights.tolist() == [2, 0, 0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: frit.jit(lambda a, i: a[i])(frit.zeros((2, 2)), 1),
        lambda: frit.jit(lambda a: a[1])(np.zeros((2, 2))),
    ],
)
def test_a_view_that_cannot_write_through_is_read_only(call):
    with pytest.raises(ValueError, match="read-only"):
        call()[0] = 1


@pytest.mark.parametrize("make", [frit.ones, np.ones])
@pytest.mark.parametrize("size", [4, 10_000])
def test_one_array_that_comes_twice_stays_one(make, size):
    @frit.jit
    def f(a, pair):
        a += 1
        pair[0] *= 3
        return a + pair[1]

    x, y, state = make(size), make(size), make((size, 2))
    assert (f(x, [x, y])[0], x[0], y[0]) == (7, 6, 1)
    assert (f(y, [x, x])[0], x[0], y[0]) == (20, 18, 2)
    assert f(state[:, 0], [state[:, 1], y])[0] == 4
    assert state[0].tolist() == [2, 3]


def test_one_container_that_comes_twice_stays_one():
    @frit.jit
    def f(first, nested):
        first.t += 1
        nested["inner"].t *= 2
        return first.t

    state, other = State(None, 1), State(None, 1)
    assert (f(state, {"inner": state}).item(), state.t) == (4, 4)
    assert (f(state, {"inner": other}).item(), other.t) == (5, 2)


def test_a_container_that_is_changed_by_one_route_and_read_by_another_is_refused():
    def through_argument(given):
        given["n"] += 1
        return tally["n"]

    def through_name(given):
        tally["n"] += 1
        return given["n"]

    def twice(first, second):
        first["n"] = first["n"] + 1
        return second["n"]

    tally = {"n": 0.0}
    calls = [frit.jit(through_argument), frit.jit(through_name)]
    for call in *calls, lambda given: frit.grad(twice, (0, 1))(given, given):
        with pytest.raises(ValueError, match="another route"):
            call(tally)
        assert tally == {"n": 0}


def test_is_cannot_mistake_an_argument():
    weights = frit.ones(1)
    f = frit.jit(lambda x: x * (x is weights))
    assert f(frit.ones(1)).item() == 0
    with pytest.raises(ValueError, match="another route"):
        f(weights)


def test_items_that_only_move_stay_what_they_are():
    host = np.ones(1)
    items = [host, 3.0]
    frit.jit(list.reverse)(items)
    assert type(items[0]) is float and items[1] is host


def rearrange(items, table):
    items.append(items.pop(0) + 1)
    items.append("end")
    table["b"] = table.pop("a") * 2
    table["c"] = table.pop("c")
    return items[0].sum()


@pytest.mark.parametrize("transform", [frit.jit, frit.checkpoint, lambda f: frit.grad(f, (0, 1))])
def test_containers_may_grow_and_shrink(transform):
    f, kept = transform(rearrange), frit.ones(1)
    for _ in range(2):
        items, table = [frit.zeros(1), kept], {"c": kept, "a": frit.ones(1)}
        f(items, table)
        assert items[0] is kept and (items[1].item(), items[2]) == (1, "end")
        assert list(table) == ["b", "c"] and table["b"].item() == 2 and table["c"] is kept


def test_items_that_are_set_under_vmap_keep_their_axes():
    def advance(state, extra):
        state.x = state.x + extra["v"]
        state.t += 0.5
        extra["speed"] = abs(extra["v"]).sum()

    state, extra = State(frit.zeros((3, 2)), 0.0), {"v": -frit.ones((2, 3))}
    frit.vmap(advance, in_axes=(State(1, None), 0))(state, extra)
    assert (state.x.tolist(), state.t.item()) == ([[-1, -1]] * 3, 0.5)
    assert extra["speed"].tolist() == [3, 3]
    with pytest.raises(ValueError, match="differs between the members"):
        frit.vmap(advance, in_axes=(None, 0))(State(frit.zeros(3), 0.0), extra)


@pytest.mark.parametrize("transform", [lambda f: f, frit.jit])
def test_an_update_that_a_branch_does_not_return_reaches_the_caller(transform):
    def mark(x):
        x[0] += 1
        return x.sum()

    x, f = frit.zeros(2), transform(lambda flag, x: frit.cond(flag, mark, frit.sum, x))
    assert [f(frit.asarray(flag), x).item() for flag in (True, False, True)] == [1, 1, 2]
    assert x.tolist() == [2, 0]
    with pytest.raises(frit.TracerError, match="does not return that copy"):
        frit.cond(True, lambda table: table.update(n=1), lambda table: None, {"n": 0})


def test_an_update_of_a_row_under_scan_reaches_the_caller():
    def step(total, row):
        row += total
        return row.sum(), None

    rows = frit.ones((2, 2))
    assert frit.scan(step, 0.0, rows)[0].item() == 6
    assert rows.tolist() == [[1, 1], [3, 3]]


def test_another_librarys_array_is_traced():
    class Tensor:
        def __init__(self, values):
            self.values = np.array(values)

        def __array__(self, dtype=None, copy=None):
            return self.values

    def update(x):
        x += 1

    total = frit.jit(lambda x: (x * x).sum())
    assert [total(Tensor([value])).item() for value in (1.0, 2.0)] == [1, 4]
    assert total.cache_size() == 1
    assert frit.grad(total)(Tensor([3.0])).tolist() == [6]
    with pytest.raises(TypeError, match="cannot write to a Tensor"):
        frit.jit(update)(Tensor([1.0]))
