"""Programs that frit runs well, each beside a neighbour with another size or spelling."""

from functools import partial

from benchmarks.comparison import Comparison
from benchmarks.programs.batches import mapped_loop, network_gradient
from benchmarks.programs.factorisations import batch
from benchmarks.programs.particles import distances, forces
from benchmarks.programs.pipelines import pipeline
from benchmarks.programs.products import (
    loop_of_products,
    min_plus,
    product,
    rows_by_matrix,
    scaled_matrix_by_vector,
)
from benchmarks.programs.scalar_loops import axpy
from benchmarks.programs.windows import convolution, image_filter, stencil

LIMIT = 1.5
pair = partial(Comparison, limit=LIMIT)

ENTRIES = [
    pair("filter", "term", partial(image_filter, 7, "slices"), partial(image_filter, 7, "windows")),
    pair("solve", "term", partial(batch, "solve", 6), partial(batch, "solve", 7)),
    pair("convolve", "term", partial(convolution, 32, "valid"), partial(convolution, 32)),
    pair("convolve-256", "term", partial(convolution, 32, "valid"), partial(convolution, 256)),
    *(
        pair(
            f"network-{width}",
            "weight and example",
            partial(network_gradient, width, False),
            partial(network_gradient, width, True),
        )
        for width in (32, 64, 128)
    ),
    # Both keep a rounding that the fused multiply-adds of BLAS save, so they have twice the work.
    Comparison(
        "multiply-sum", "term", partial(product, "@"), partial(product, "multiply and sum"), 2.5
    ),
    Comparison("min-plus", "term", partial(product, "@"), min_plus, 2.5),
    pair("rows-as-batch", "term", partial(rows_by_matrix, False), partial(rows_by_matrix, True)),
    pair("scalar-loop", "element", partial(axpy, "arrays"), partial(axpy, "loop")),
    pair("distances", "term", partial(distances, 16), partial(distances, 17)),
    pair("odd-batch", "update", partial(mapped_loop, 24, 4096), partial(mapped_loop, 24, 4093)),
    pair("state", "update", partial(mapped_loop, 16), partial(mapped_loop, 17)),
    pair("product-loop", "term", partial(loop_of_products, 16), partial(loop_of_products, 17)),
    pair(
        "sums",
        "element",
        partial(pipeline, "row-and-column-sums", False, 3000),
        partial(pipeline, "row-and-column-sums", True, 3000),
    ),
    pair("forces", "term", partial(forces, 4), partial(forces, 5)),
    pair("forces-einsum", "term", partial(forces, 4), partial(forces, 3, True)),
    pair("stencil-source", "update", partial(stencil, "plain"), partial(stencil, "with a source")),
    pair("stencil-periodic", "update", partial(stencil, "plain"), partial(stencil, "periodic")),
    pair(
        "scaled-matvec",
        "term",
        partial(scaled_matrix_by_vector, False),
        partial(scaled_matrix_by_vector, True),
    ),
]
