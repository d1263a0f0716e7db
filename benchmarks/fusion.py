"""Two stages in one compiled function, beside the same stages compiled apart."""

from functools import partial

from benchmarks.comparison import Comparison
from benchmarks.programs.pipelines import STAGES, pipeline

LIMIT = 1.1

ENTRIES = [
    Comparison(
        name, "element", partial(pipeline, name, False), partial(pipeline, name, True), LIMIT
    )
    for name in STAGES
]
