"""Times calls in turns, so that a change in the machine's speed reaches them all alike."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from frit.bench.libraries import Call
from frit.bench.worker import wait_until_idle


@dataclass(frozen=True)
class Timer:
    turns: int = 3
    turn_seconds: float = 0.03

    def best_times(self, calls: Sequence[Call]) -> list[float]:
        """The least time that each call took."""
        turns = [[self.take_turn(call) for call in calls] for _ in range(self.turns)]
        return [min(times) for times in zip(*turns, strict=True)]

    def take_turn(self, call: Call) -> float:
        # The threads of the library that ran last may still be spinning.
        wait_until_idle()
        times: list[float] = []
        while sum(times) < self.turn_seconds:
            times.append(self.once(call))
        return min(times)

    def once(self, call: Call) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start
