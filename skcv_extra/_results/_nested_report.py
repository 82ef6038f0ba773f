"""The printed summary of a nested cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._cv_result import CVResult
from ._report import Report, Table, format_cell

# A report is read at a glance. The attributes of NestedCV have every row.
_MAX_ROWS = 12


@dataclass(frozen=True, repr=False, eq=False)
class NestedReport(Report):
    """What :meth:`NestedCV.report` returns, for printing or for a notebook to show.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skcv_extra import NestedCV, OneStdErrorSearchCV
    >>> search = OneStdErrorSearchCV(Ridge(), {"alpha": [0.01, 0.1, 10]})
    >>> print(NestedCV(search).fit(*load_diabetes(return_X_y=True)).report())
    Nested cross-validation on 5 outer splits
    metric  estimate  std error  95% interval
    r2      0.4799    0.02363    0.3879 to 0.5664
    Inner scores less outer scores: -0.01379
    Routes of the searches: linear_downdate
    <BLANKLINE>
    Parameters chosen, by share of outer splits
    parameter  value  share
    alpha      0.1    1
    """

    _result: CVResult
    _gap: float | None
    _routes: list[str]
    _parameters: dict[str, Any]
    _features: dict[str, Any] | None
    _remarks: tuple[str, ...] = ()

    def _tables(self) -> Sequence[Table]:
        notes = self._result._notes()
        if self._gap is not None:
            notes += [f"Inner scores less outer scores: {format_cell(self._gap)}"]
        if self._routes:
            notes.append(f"Routes of the searches: {', '.join(self._routes)}")
        notes += self._remarks
        title = f"Nested cross-validation on {self._result.n_splits:,} outer splits"
        tables = [Table(title, self._result._columns(), notes)]
        if len(self._parameters["share"]):
            tables.append(_shares("Parameters chosen", self._parameters))
        if self._features is not None and self._features["share"].min() < 1:
            order = np.argsort(-self._features["share"], kind="stable")
            ranked = {k: [v[i] for i in order] for k, v in self._features.items()}
            tables.append(_shares("Features used", ranked))
        return tables


def _shares(what: str, columns: dict[str, Any]) -> Table:
    hidden = len(columns["share"]) - _MAX_ROWS
    return Table(
        f"{what}, by share of outer splits",
        {name: column[:_MAX_ROWS] for name, column in columns.items()},
        [f"and {hidden:,} more"] if hidden > 0 else [],
    )
