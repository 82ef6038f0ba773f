"""Metrics and parameters as a reader should see them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer_names

from .._results import CVResult, format_cell

_SPELLINGS = {"r2": "R²", "d2": "D²", "roc": "ROC", "auc": "AUC", "f1": "F1"}
# Longer values, such as a pipeline's repr, would crowd out the picture.
_MAX_VALUE_LENGTH = 48


@dataclass(frozen=True)
class ScoreAxis:
    """How to show a metric: a "neg_" score becomes the error that it stands for."""

    label: str
    is_error: bool

    @classmethod
    def of(cls, metric: str) -> Self:
        label = metric.removeprefix("neg_")
        is_error = label != metric
        if metric in get_scorer_names():
            label = " ".join(_SPELLINGS.get(word, word) for word in label.split("_"))
            label = label[0].upper() + label[1:]
        return cls(label, is_error)

    def values(self, scores: Any) -> NDArray[np.float64]:
        """Return the numbers to draw, with NaN for those that have no place."""
        values = np.asarray(scores, dtype=np.float64)
        # Subtraction, since negation would print a perfect score as "-0".
        return np.where(
            np.isfinite(values), 0 - values if self.is_error else values, np.nan
        )

    def text(self, score: float) -> str:
        return format_cell(float(self.values(score)))


def identity(value: Any) -> str:
    """Return a key that tells a parameter's values apart, hashable or not."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def _shortened(text: str) -> str:
    text, half = " ".join(text.split()), _MAX_VALUE_LENGTH // 2
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:half]}…{text[-half:]}"


def _brief(value: Any) -> str:
    named = type(value) if hasattr(value, "get_params") else value
    return _shortened(format_cell(getattr(named, "__name__", value)))


def _value_texts(values: Iterable[Any]) -> dict[str, str]:
    """Name each value briefly. Where two look the same, say more, then number them."""
    texts = {identity(value): _brief(value) for value in values}
    uses = Counter(texts.values())
    texts = {k: text if uses[text] == 1 else _shortened(k) for k, text in texts.items()}
    uses = Counter(texts.values())
    return {
        key: text if uses[text] == 1 else f"{text} #{i}"
        for i, (key, text) in enumerate(texts.items())
    }


class ParameterLabels:
    """Short names for the parameters of some candidates, and for their values."""

    def __init__(self, candidates: Sequence[Mapping[str, Any]]) -> None:
        self.names = sorted({name for params in candidates for name in params})
        self._texts = {
            name: _value_texts(params[name] for params in candidates if name in params)
            for name in self.names
        }
        self.varied = [
            name
            for name in self.names
            if self.n_values(name) > 1 or any(name not in p for p in candidates)
        ]

    def n_values(self, name: str) -> int:
        return len(self._texts[name])

    def name(self, name: str) -> str:
        """Drop the steps from "knn__n_neighbors", unless they tell two names apart."""
        ends = [other.rpartition("__")[2] for other in self.names]
        end = name.rpartition("__")[2]
        return end if ends.count(end) == 1 else name

    def value(self, name: str, value: Any) -> str:
        return self._texts[name][identity(value)]

    def describe(self, params: Mapping[str, Any], names: Iterable[str]) -> str:
        return ", ".join(
            f"{self.name(name)}={self.value(name, params[name])}"
            for name in names
            if name in params
        )


def interval_of(result: CVResult) -> tuple[float, float] | None:
    """Return the 95% interval of a result with one metric, if it has one."""
    return result.interval(0.95) if result._has_interval() else None
