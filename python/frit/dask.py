"""Importing this lets Dask arrays and frit arrays meet in one operation.

Dask refuses operands of a type that it has not been told may be a chunk. `import frit` cannot tell
it, because it would then have to import Dask.
"""

import dask.array
import numpy as np
from dask.array.dispatch import percentile_lookup

from frit._core import Array

dask.array.register_chunk_type(Array)
percentile_lookup.register(Array, percentile_lookup.dispatch(np.ndarray))
