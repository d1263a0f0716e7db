"""Convolutions and filters, as in scipy.signal, with derivatives in every operand."""

from frit._core._signal import convolve, convolve2d, correlate, fftconvolve, lfilter

__all__ = ["convolve", "convolve2d", "correlate", "fftconvolve", "lfilter"]
