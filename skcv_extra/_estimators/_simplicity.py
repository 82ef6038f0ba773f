"""Put the candidates of a grid in order of simplicity."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._directions import (
    COUNT_OR_SHARE,
    LARGEST,
    NONE_IS_NO_SIZE,
    SMALLEST,
    directions_of,
    is_known,
    meaning_of,
)
from ._wrappers import children

# "auto", the simpler end of each parameter, or a sort key.
Simplest = str | Mapping[str, str] | Callable[[dict[str, Any]], Any]

_ABSENT = object()
# One criterion's rank of each candidate that has one. Lower is simpler.
_Ranks = Mapping[int, Any]


@dataclass(frozen=True)
class Simplicity:
    """Criteria by which to prefer candidates, the first deciding first."""

    candidates: Sequence[Mapping[str, Any]]
    criteria: Sequence[_Ranks]
    # Under "auto": the simpler end of each parameter that it uses.
    used: Mapping[str, str] = field(default_factory=dict)
    # If it uses none: the varied numbers that may have an order that we do not know.
    ignored: Sequence[str] = ()

    @classmethod
    def of(
        cls, estimator: Any, candidates: Sequence[Mapping[str, Any]], simplest: Simplest
    ) -> Self:
        if callable(simplest):
            ranks = {i: simplest(dict(params)) for i, params in enumerate(candidates)}
            sorted(ranks.values())  # keys that do not compare fail before the fits
            return cls(candidates, [ranks])
        grid = _Grid(estimator, candidates)
        if isinstance(simplest, Mapping):
            return cls(candidates, [grid.given(*item) for item in simplest.items()])
        known = grid.known()
        used = {name: direction for name, direction, _ in known}
        ignored = [] if known else grid.unknown_numbers()
        return cls(candidates, [ranks for _, _, ranks in known], used, ignored)

    def simplest(self, pool: list[int], means: NDArray[np.float64]) -> int:
        """Return the simplest of `pool`, and of equally simple ones the best."""
        if not self.criteria:
            return max(sorted(pool), key=means.__getitem__)  # as in GridSearchCV
        for ranks in self.criteria:
            # A criterion cannot compare a candidate that lacks it, such as another
            # kind of model, so the best one so far decides which side goes on.
            ranked = self._best(pool, means) in ranks
            pool = [i for i in pool if (i in ranks) == ranked]
            if ranked:
                lowest = min(ranks[i] for i in pool)
                pool = [i for i in pool if not lowest < ranks[i]]
        return self._best(pool, means)

    def _best(self, pool: list[int], means: NDArray[np.float64]) -> int:
        top = means[pool].max()
        tied = [i for i in pool if means[i] == top]
        # By their text, so that the order in which the grid was written cannot matter.
        return min(tied, key=self._text) if len(tied) > 1 else tied[0]

    def _text(self, candidate: int) -> str:
        return repr(sorted(self.candidates[candidate].items()))


class _Grid:
    """Looks up the value that a parameter has in each candidate, given or not."""

    def __init__(self, estimator: Any, candidates: Sequence[Mapping[str, Any]]) -> None:
        self.estimator, self.candidates = estimator, candidates
        self.names = sorted({name for params in candidates for name in params})
        self._children: dict[int, dict[str, Any]] = {}

    def children(self, owner: Any) -> dict[str, Any]:
        """Return an estimator's own parameters, after its named steps in order."""
        if id(owner) not in self._children:
            self._children[id(owner)] = children(owner)
        return self._children[id(owner)]

    def find(self, name: str, params: Mapping[str, Any]) -> tuple[Any, Any, list[int]]:
        """Return a parameter's value, its owner, and the owner's place in the whole."""
        owner, value, path, place = None, self.estimator, [], []
        for part in name.split("__"):
            owner = value
            path.append(part)
            children = self.children(owner)
            place.append(list(children).index(part) if part in children else -1)
            value = params.get("__".join(path), children.get(part, _ABSENT))
        return value, owner, place[:-1]

    def unknown_numbers(self) -> list[str]:
        """Return the parameters of unknown classes that vary and take numbers."""
        return [name for name in self.names if self._is_unknown_number(name)]

    def _is_unknown_number(self, name: str) -> bool:
        values_by_class: dict[type, list[Any]] = {}
        for params in self.candidates:
            value, owner, _ = self.find(name, params)
            if value is not _ABSENT and owner is not _ABSENT:
                values_by_class.setdefault(type(owner), []).append(value)
        return any(
            any(isinstance(v, Real) and not isinstance(v, bool) for v in values)
            and not is_known(cls, name.rpartition("__")[2])
            and len(set(map(repr, values))) > 1
            for cls, values in values_by_class.items()
        )

    def given(self, name: str, direction: str) -> _Ranks:
        if direction not in (SMALLEST, LARGEST):
            raise ValueError(
                f"simplest[{name!r}] must be 'smallest' or 'largest'; got "
                f"{direction!r}."
            )
        if name not in self.names:
            raise ValueError(
                f"simplest names {name!r}, which is not in param_grid or "
                "param_distributions. Choose among "
                f"{', '.join(map(repr, self.names))}."
            )
        ranks = {}
        for i, params in enumerate(self.candidates):
            value, owner, _ = self.find(name, params)
            value = meaning_of(type(owner), name.rpartition("__")[2], value)
            if (size := _size(value)) is not None:
                ranks[i] = size if direction == SMALLEST else -size
            elif name in params:
                raise ValueError(
                    f"simplest cannot order {name}={value!r}, which is not a number. "
                    "Pass a function of the parameters that sorts the simplest first."
                )
        return ranks

    def known(self) -> list[tuple[str, str, _Ranks]]:
        """Return the name, simpler end and ranks of each varied parameter we know."""
        found: dict[tuple[Any, ...], dict[int, Any]] = {}
        kinds: dict[Hashable, set[bool]] = {}
        for name in self.names:
            parameter = name.rpartition("__")[2]
            for i, params in enumerate(self.candidates):
                value, owner, place = self.find(name, params)
                table = directions_of(type(owner))
                if parameter not in table:
                    continue
                value = meaning_of(type(owner), parameter, value)
                size = _size(value)
                if value is None and table[parameter] == LARGEST:
                    size = -inf  # no shrinkage or threshold at all
                if size is None or (value is None and parameter in NONE_IS_NO_SIZE):
                    continue
                priority = list(table).index(parameter)
                key = (
                    tuple(place),
                    priority,
                    type(owner).__name__,
                    name,
                    table[parameter],
                )
                sign = 1 if table[parameter] == SMALLEST else -1
                found.setdefault(key, {})[i] = sign * size
                if parameter in COUNT_OR_SHARE and isinstance(value, Real):
                    kinds.setdefault(key, set()).add(isinstance(value, Integral))
        return [
            (key[-2], key[-1], found[key])
            for key in sorted(found)
            if len(set(found[key].values())) > 1 and len(kinds.get(key, ())) < 2
        ]


def _size(value: Any) -> float | None:
    """Return a number by which to compare a value, or None if it has none."""
    if value is None or (isinstance(value, str) and value == "all"):
        return inf
    if isinstance(value, Real | np.bool_):
        return float(value)
    is_sequence = isinstance(value, tuple | list | np.ndarray)
    if is_sequence and all(isinstance(item, Real) for item in value):
        return float(sum(value))
    return None
