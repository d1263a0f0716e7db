"""A batch of small loops runs in lanes, or as one task for each member or for a few."""

import numpy as np
import pytest

import frit

LENGTH = 40


def normalise(x):
    return frit.fori_loop(0, 300, lambda _, x: frit.sin(x + x.mean()), x)


def shrink(x):
    def step(state):
        count, x = state
        return count + 1, 0.99 * frit.roll(x, 1)

    return frit.while_loop(lambda state: frit.linalg.norm(state[1]) > 1, step, (0, x))


def branch(x):
    def step(_, x):
        return frit.cond(x.sum() > 0, lambda: shrink(2 * x)[1] - 0.1, lambda: x + 0.05)

    return frit.fori_loop(0, 20, step, x)


def walk(x):
    def step(_, state):
        position, x = state
        x[position] += x.max()
        return (7 * position + frit.argmin(x)) % LENGTH, x / x.max()

    return frit.fori_loop(0, 300, step, (0, frit.abs(x)))


def filter_rows(x):
    def step(state, row):
        matrix = frit.eye(3) * 4 + frit.outer(state[:3], state[3:6])
        state = frit.tanh(state + row * frit.linalg.solve(matrix, state[-3:]).sum() - state.mean())
        return state, state[::2].sum()

    return frit.scan(step, x, frit.linspace(0, 1, 200))


def slope(x):
    return frit.grad(lambda x: filter_rows(x)[1].sum())(x)


def runs_apart(f, *args):
    loops = frit.explain(f, *args).loops
    return any(loop.form == "lane-wise" or "independent tasks" in loop.reason for loop in loops)


def assert_same_as_reference(f, *args):
    frit.set_engine("reference")
    expected = [each.tolist() for each in frit.tree_leaves(f(*args))]
    frit.set_engine("compiled")
    assert [each.tolist() for each in frit.tree_leaves(frit.jit(f)(*args))] == expected


def members(count, length=LENGTH):
    return np.random.default_rng(count).normal(size=(count, length))


@pytest.mark.parametrize(("count", "threads", "axis"), [(37, 3, 0), (48, 2, 1)])
@pytest.mark.parametrize("f", [normalise, shrink, branch, walk, filter_rows, slope])
def test_members_keep_their_bits(f, count, threads, axis):
    frit.set_num_threads(threads)
    batched, x = frit.vmap(f, axis), np.moveaxis(members(count), 0, axis)
    assert runs_apart(batched, x)
    assert_same_as_reference(batched, x)


def test_a_member_knows_its_number():
    def run(x):
        def chain(number, x):
            def step(i, x):
                key = frit.random.fold_in(frit.random.key(0), 1000 * i + number)
                return x - x.mean() + frit.random.uniform(key, x.shape)

            return frit.fori_loop(0, 100, step, x)

        return frit.vmap(chain)(frit.arange(len(x)), x)

    assert runs_apart(run, members(24))
    assert_same_as_reference(run, members(24))


def test_a_batch_written_by_hand_and_one_inside_a_loop():
    def rows(_, x):
        return frit.sin(x - x.mean(axis=1, keepdims=True))

    def run(x):
        return frit.fori_loop(0, 3, lambda _, x: frit.fori_loop(0, 200, rows, x - x.mean()), x)

    assert runs_apart(run, members(32))
    assert_same_as_reference(run, members(32))


def test_two_batches():
    f, x = frit.vmap(frit.vmap(shrink)), members(30).reshape(5, 6, LENGTH)
    assert runs_apart(f, x)
    assert_same_as_reference(f, x)


@pytest.mark.parametrize(
    "meet",
    [
        lambda x: x - x.mean(),
        lambda x: x / x.max(),
        lambda x: x[::-1],
        lambda x: x.T,
        lambda x: x[frit.argmax(x, axis=1)],
        lambda x: x.reshape(-1, 2).T.reshape(x.shape),
        lambda x: x + (x > 1).any(),
    ],
)
def test_rows_that_meet_stay_together(meet):
    def run(x):
        return frit.fori_loop(0, 200, lambda _, x: meet(x - x.mean(axis=1, keepdims=True)), x)

    assert not runs_apart(run, members(LENGTH))
    assert_same_as_reference(run, members(LENGTH))


def test_rows_that_go_on_until_the_last_one_stops_stay_together():
    def run(x):
        def step(x):
            return 0.99 * (x - x.mean(axis=1, keepdims=True))

        return frit.while_loop(lambda x: (x > 1).any(), step, x)

    assert_same_as_reference(run, members(64))


def test_one_members_error_is_raised():
    def search(x, start):
        return frit.while_loop(
            lambda s: s[1][s[0]] < 9, lambda s: (s[0] + 1, s[1] + s[1].std() / 1e3), (start, x)
        )[0]

    frit.set_engine("compiled")
    x, starts, f = members(64), np.zeros(64, int), frit.jit(frit.vmap(search))
    x[:, -1] = 10
    assert runs_apart(f, x, starts)
    assert f(x, starts).tolist() == [LENGTH - 1] * 64
    x[41, -1] = 0
    with pytest.raises(IndexError, match="index 40"):
        f(x, starts).tolist()


def test_one_launch_whatever_the_steps():
    assert frit.explain(frit.vmap(normalise), members(4096)).launches <= 3


def test_an_output_that_all_members_share_is_not_copied_for_each_task():
    def run(x):
        def step(carry, _):
            x, time = carry
            return (x - time * x.mean(axis=1, keepdims=True), time + 1e-4), time * frit.ones(4)

        return frit.scan(step, (x, 0.0), None, length=100)

    x = frit.asarray(np.random.default_rng(0).normal(size=(1009, LENGTH)))
    assert runs_apart(run, x)
    assert frit.explain(run, x).temporary_bytes < 4 * x.nbytes
    assert_same_as_reference(run, x)
