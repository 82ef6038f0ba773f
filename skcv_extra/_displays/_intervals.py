"""The interval to draw around an estimate, where there is one."""

import warnings

from .._results import CVResult


def interval_of(
    result: CVResult, name: str | None = None
) -> tuple[float, float] | None:
    """Return the 95% interval of a result, or of its metric `name`, if it has width."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All values of .* are equal")
        try:
            interval = result.interval(0.95)
        except ValueError:  # too few splits
            return None
    low, high = interval if name is None else interval[name]
    return (low, high) if low < high else None
