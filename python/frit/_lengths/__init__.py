"""Arrays whose lengths are known only at run time: `x[i:j]`, `x[mask]`, `arange(i)`.

Such an axis has a bound. `varying` is the array, and `windows` reads and writes its first
positions. `sizes` runs each reduction and assignment on a block that is not much larger than the
live part. `functions` has NumPy's functions for these arrays, and `subscripts` makes them.
"""

from frit._lengths import functions as functions, subscripts as subscripts
from frit._lengths.functions import CREATORS as CREATORS, create as create
from frit._lengths.subscripts import assign as assign, select as select
from frit._lengths.varying import Varying as Varying
