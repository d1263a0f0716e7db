"""Functions as NumPy and Numba users write them, run from one source by Numba and frit."""

from benchmarks.ordinary import (
    assorted,
    grids,
    held_out,
    linear_algebra,
    searching,
    sequences,
    simulations,
    tables,
)
from benchmarks.ordinary.program import Program, programs_in, summarise as summarise

ENTRIES: list[Program] = programs_in(
    linear_algebra, grids, sequences, tables, searching, simulations, assorted, held_out
)
