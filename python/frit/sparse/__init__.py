"""Sparse matrices, as in scipy.sparse. They are trees, and have derivatives in their `data`."""

from frit._pickle import give_public_module
from frit.sparse import linalg
from frit.sparse._arrays import coo_array, csr_array, issparse

__all__ = ["coo_array", "csr_array", "issparse", "linalg"]

for _each in coo_array, csr_array, issparse:
    give_public_module(__name__, _each)
