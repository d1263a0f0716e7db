"""Contractions, factorisations and scalar loops, beside the best other way to compute them."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.case import Case, MakeCase, in_jax, in_numpy, run_by
from benchmarks.comparison import Comparison
from benchmarks.programs import factorisations, products, scalar_loops
from benchmarks.programs.batches import network_gradient
from benchmarks.programs.windows import convolution


def beside_numpy(name: str, make: MakeCase, limit: float) -> Comparison:
    return Comparison(name, "term", run_by(in_numpy, "NumPy", make), make, limit)


def contractions() -> Iterator[Comparison]:
    blas = run_by(in_numpy, "BLAS through NumPy, alone", partial(products.product, "@"))
    for name, spelling, limit in [
        ("matmul", "@", 1.5),
        ("einsum", "einsum", 1.5),
        ("multiply-sum", "multiply and sum", 2.5),
    ]:
        fused = partial(products.product_with_neighbours, spelling)
        yield Comparison(f"product-{name}", "term", blas, fused, limit)
    for taps in (1, 3, 8, 11, 32, 100, 256, 1001, 4096):
        length = min(10**6, 2 * 10**8 // taps)
        yield beside_numpy(f"convolve-{taps}", partial(convolution, taps, "full", length), 1)


def networks() -> Iterator[Comparison]:
    for width in (32, 50, 128):
        by_hand, mapped = (partial(network_gradient, width, each) for each in (False, True))
        unit = "weight and example"
        yield Comparison(f"network-{width}", unit, by_hand, mapped, 1.2)
        yield Comparison(f"network-{width}-jax", unit, run_by(in_jax, "JAX", mapped), mapped, 1)


def batches_of_matrices() -> Iterator[Comparison]:
    for function in factorisations.FUNCTIONS:
        for size in (3, 7, 12, 16, 24, 64):
            make = partial(factorisations.batch, function, size, 500_000)
            yield beside_numpy(f"{function}-{size}", make, 1 / 4 if size <= 16 else 1)


def loops_over_elements() -> Iterator[Comparison]:
    entries: list[tuple[str, Callable[..., Case], scalar_loops.Form, float]] = [
        ("axpy", scalar_loops.axpy, "arrays", 1.5),
        ("differences", scalar_loops.differences, "arrays", 1.5),
        ("subsequence", scalar_loops.common_subsequence, "Numba", 1.1),
        ("sparse-product", scalar_loops.sparse_product, "Numba", 1.1),
        ("moving-average", scalar_loops.moving_average, "Numba", 1.1),
    ]
    for name, loop, baseline, limit in entries:
        yield Comparison(
            f"loop-{name}", "element", partial(loop, baseline), partial(loop, "loop"), limit
        )


ENTRIES = [*contractions(), *networks(), *batches_of_matrices(), *loops_over_elements()]
