"""NUTS with its defaults on posteriors of many kinds: whether it is right, and what it costs."""

from benchmarks.posteriors import hierarchies, processes, regressions, series
from benchmarks.posteriors.posterior import summarise

__all__ = ["ENTRIES", "summarise"]

ENTRIES = [*regressions.ENTRIES, *hierarchies.ENTRIES, *series.ENTRIES, *processes.ENTRIES]
