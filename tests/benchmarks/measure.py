"""Timing and memory measurements, taken side by side in one process."""

import gc
import time
import tracemalloc
from dataclasses import dataclass

BENCHMARKS = {}

# Quick calls are repeated, and their best time kept, until this much has passed.
_SECONDS_PER_CALL = 2.0


def benchmark(name):
    """Register a generator of `Figure`s under a name."""

    def register(function):
        BENCHMARKS[name] = function
        return function

    return register


@dataclass(frozen=True)
class Figure:
    """A measured value and the bounds it should keep."""

    label: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self):
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


@dataclass(frozen=True)
class Timing:
    seconds: float
    result: object


def race(*calls, rounds=2):
    """Time the calls in turns, and return each one's best `Timing`."""
    best = [Timing(float("inf"), None)] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            gc.collect()
            deadline = time.perf_counter() + _SECONDS_PER_CALL / rounds
            while (start := time.perf_counter()) < deadline:
                result = call()
                seconds = time.perf_counter() - start
                if seconds < best[i].seconds:
                    best[i] = Timing(seconds, result)
    return best


def peak_bytes(call):
    """Return the most memory that Python and numpy allocate at once in a call."""
    gc.collect()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
