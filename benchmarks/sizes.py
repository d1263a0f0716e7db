"""Each family of programs at the sizes 1 to 64, and at some large odd ones."""

from functools import partial

from benchmarks.family import Family
from benchmarks.programs import batches, factorisations, particles, products, windows

SMALL = range(1, 65)
# Each large odd size follows a round one, with which it is compared.
SIDES = (*SMALL, 96, 97, 128, 131)
LENGTHS = (*SIDES, 256, 257)
LONG = (*LENGTHS, 1024, 1031)

ENTRIES = [
    Family(
        "filter",
        "the window's side",
        partial(windows.image_filter, spelling="windows", side=128),
        SMALL,
    ),
    Family("convolve", "taps", partial(windows.convolution, length=100_000), LONG),
    *(
        Family(
            function,
            "the matrices' side",
            partial(factorisations.batch, function, elements=300_000),
            SIDES,
        )
        for function in factorisations.FUNCTIONS
    ),
    Family("batched-product", "the matrices' side", products.batched_product, SIDES),
    Family("product-loop", "the matrices' side", products.loop_of_products, SIDES),
    Family(
        "multiply-sum", "the matrices' side", partial(products.product, "multiply and sum"), LENGTHS
    ),
    Family("network", "width", partial(batches.network_gradient, with_vmap=True), LENGTHS),
    Family("distances", "dimensions", partial(particles.distances, count=320), LENGTHS),
    Family("forces", "components", partial(particles.forces, count=256), SIDES),
    Family("state", "numbers of state", partial(batches.mapped_loop, count=512), LENGTHS),
    Family("batch", "states of 24 numbers", partial(batches.mapped_loop, 24), (*LONG, 4096, 4099)),
    Family("stencil", "the grid's side", partial(windows.stencil, "periodic"), LONG),
]
