"""The interval to draw around an estimate, where there is one."""

from .._results import CVResult


def interval_of(result: CVResult) -> tuple[float, float] | None:
    """Return the 95% interval of a result with one metric, if it has one."""
    return result.interval(0.95) if result._has_interval() else None
