"""numpy.lib, with frit's own stride_tricks."""

import functools

import numpy as np

from frit._through_numpy import borrow_name
from frit.lib import stride_tricks as stride_tricks

__getattr__ = functools.partial(borrow_name, source=np.lib)
