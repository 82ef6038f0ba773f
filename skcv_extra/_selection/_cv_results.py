"""Build `cv_results_`, with `GridSearchCV`'s keys in its order, and ours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._engine import Ledger
from .._sklearn_compat import parameter_columns
from ._study import Study


def cv_results(
    study: Study, ledger: Ledger, candidates: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    results: dict[str, Any] = ledger.times()
    results |= parameter_columns(candidates)
    results["params"] = candidates
    with np.errstate(invalid="ignore"):  # an infinite score has no spread
        for name, metric in study.named_metrics(ledger).items():
            results |= _test_columns(study, ledger, name)
            if study.job.train_scores:
                table = ledger.train_scores.get(name)
                table = ledger.blank_scores() if table is None else table
                if not metric.pooled:
                    results |= _split_columns(table, f"train_{name}")
                results[f"mean_train_{name}"] = table.mean(axis=1)
                results[f"std_train_{name}"] = table.std(axis=1)
    results["route"] = np.array(ledger.routes())
    return results


def _split_columns(table: Any, key: str) -> dict[str, Any]:
    return {f"split{i}_{key}": column for i, column in enumerate(table.T)}


def _test_columns(study: Study, ledger: Ledger, name: str) -> dict[str, Any]:
    means, stds, std_errors, tables = [], [], [], []
    for estimate in study.estimates(ledger, name):
        by_split = estimate.split_scores
        means.append(estimate.scores)
        stds.append((estimate.values if by_split is None else by_split).std(axis=1))
        std_errors.append(estimate.std_errors)
        tables += [] if by_split is None else [by_split]
    key, mean = f"test_{name}", np.concatenate(means)
    ranks = rankdata(-np.where(np.isnan(mean), -np.inf, mean), method="min")
    return {
        **(_split_columns(np.vstack(tables), key) if tables else {}),
        f"mean_{key}": mean,
        f"std_{key}": np.concatenate(stds),
        f"std_error_{key}": np.concatenate(std_errors),
        f"rank_{key}": ranks.astype(np.int32),
    }
