"""Views that are described by their strides."""

from frit._core import sliding_window_view
from frit._views import as_strided

__all__ = ["as_strided", "sliding_window_view"]
