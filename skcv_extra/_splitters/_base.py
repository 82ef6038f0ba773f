"""What the splitters share: the form of a split and the checks of arguments."""

from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._sklearn_compat import num_samples
from .._tables import Positions
from .._warnings import LeakageWarning, warn

Split: TypeAlias = tuple[Positions, Positions]
Seed: TypeAlias = int | np.random.RandomState | None

# Even at a millisecond a fit, a million splits take a quarter of an hour a candidate.
MAX_SPLITS = 1_000_000

# Dealing the largest group first balances the folds best, but always gives the same
# partition. Scaling each size at random, by up to this factor, mixes the groups
# while the very large ones still go first.
SIZE_JITTER = 4.0

# Longer counts are unreadable in a message, and slow to compute exactly.
LARGEST_PRINTED_COUNT = 10**18


def split_by_mask(is_test: NDArray[np.bool_]) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def count_rows(X: Any, y: Any = None, groups: Any = None, **others: Any) -> int:
    """Return the length that the inputs share, leaving out those that are None."""
    lengths = {}
    for name, data in {"X": X, "y": y, "groups": groups, **others}.items():
        if isinstance(data, str):
            raise TypeError(
                f"{name} must hold one value a row, but is the text {data!r}. Pass "
                "the column itself, not its name."
            )
        if data is not None:
            lengths[name] = num_samples(data)
    if not lengths:
        raise ValueError("The splits depend on the data, but X is None. Pass X.")
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {n:,}" for name, n in lengths.items())
        raise ValueError(
            f"The inputs differ in their number of rows: {found}. Pass one value "
            "for each row."
        )
    return next(iter(lengths.values()))


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64)


def check_integer(
    name: str, value: Any, *, minimum: int, limit: int | None = None
) -> None:
    if not is_integer(value) or value < minimum:
        raise ValueError(
            f"{name} must be an integer of at least {minimum}; got {value!r}."
        )
    if limit is not None and value > limit:
        raise ValueError(f"{name} is {value:,}, and the limit is {limit:,}. Lower it.")


def check_split_count(
    splitter: object, count: int, remedy: str, *, limit: int = MAX_SPLITS
) -> None:
    if count > limit:
        text = f"{count:,}" if count < LARGEST_PRINTED_COUNT else "over 10^18"
        raise ValueError(
            f"{type(splitter).__name__} would make {text} splits, and the limit is "
            f"{limit:,}. {remedy}"
        )


def count_subsets(n: int, p: int, cap: int = LARGEST_PRINTED_COUNT) -> int:
    """Return min(C(n, p), cap), without computing a number much above the cap."""
    count = 1
    for i in range(min(p, n - p)):
        count = count * (n - i) // (i + 1)
        if count >= cap:
            return cap
    return count


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    if value not in list(options):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}."
        )


def warn_if_groups(splitter: Any, groups: Any) -> None:
    # In scikit-learn's own words, so that one warnings filter serves for both.
    if groups is not None:
        name = type(splitter).__name__
        warn(f"The groups parameter is ignored by {name}", LeakageWarning)
