"""An array compiler: NumPy-style code, loops included, fused into native kernels."""

import typing as _typing

from frit import _hand_over, _through_numpy, linalg as linalg
from frit._array_api import (
    VERSION as _ARRAY_API_VERSION,
    NamespaceInfo as _NamespaceInfo,
    finfo as finfo,
    iinfo as iinfo,
)
from frit._autodiff import *
from frit._callbacks import *
from frit._core import *
from frit._core import __version__ as __version__
from frit._debugging import *
from frit._devices import *
from frit._dlpack import from_dlpack as from_dlpack
from frit._fitting import *
from frit._from_numpy import *
from frit._functional import *
from frit._inspection import *
from frit._jit import *
from frit._layout import may_share_memory as may_share_memory, shares_memory as shares_memory
from frit._shorthands import *
from frit._sized import *
from frit._solving import *
from frit._through_numpy import *
from frit._unique import *
from frit._views import *
from frit._vmap import *
from frit._windows import *

# These replace the extension's submodules of the same names, which the first import brought in.
import frit.init  # isort: skip
import frit.random  # isort: skip
import frit.special  # isort: skip
from frit import _pickle, distributions as distributions, infer as infer, lib as lib  # isort: skip

ndarray = Array
__array_api_version__ = _ARRAY_API_VERSION
__array_namespace_info__ = _NamespaceInfo

# Hidden from type checkers, which would otherwise accept any name.
if _typing.TYPE_CHECKING:
    from frit import (
        fft as fft,
        integrate as integrate,
        ndimage as ndimage,
        nn as nn,
        optimize as optimize,
        signal as signal,
        sparse as sparse,
    )

    bfloat16: type[generic]
else:
    __getattr__ = _through_numpy.borrow_name
    _hand_over.wrap_namesakes(frit)
    _hand_over.wrap_namesakes(linalg)
    fma, make_complex = (_hand_over.wrap(each, frit) for each in (fma, make_complex))
    frit.special.logsumexp = _hand_over.wrap(frit.special.logsumexp, frit.special)

_pickle.register()
del frit
