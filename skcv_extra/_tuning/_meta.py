"""What the searches and `NestedCV` share as estimators around another."""

from copy import deepcopy

from sklearn.utils import Tags

from .._data import Positions, Splits, is_fold_count, order_of_fits
from .._sklearn_compat import CV, Estimator, tags_of

REFIT_ON = ("all", "last_window")


def inherit_tags(tags: Tags, estimator: Estimator) -> Tags:
    """Take the inner estimator's word on what it is and which data it takes."""
    inner = tags_of(estimator)
    for name in (
        "estimator_type",
        "classifier_tags",
        "regressor_tags",
        "transformer_tags",
        "target_tags",
        "input_tags",
    ):
        setattr(tags, name, deepcopy(getattr(inner, name)))
    tags.array_api_support = False
    return tags


def forget_fit(estimator: Estimator) -> None:
    """Drop what an earlier fit learned, which this one may not set again."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def final_window(refit_on: str, cv: CV, splits: Splits) -> Positions | None:
    """Return the rows to fit the final model on, or None for all as they stand."""
    if refit_on == "all":
        return order_of_fits(splits)
    if is_fold_count(cv) or not hasattr(splits.splitter, "_last_window"):
        raise ValueError(
            f"refit_on='last_window' takes the window's length from train_size, which "
            f"cv={cv!r:.60} does not have. Use a RollingOriginSplit, or refit_on='all'."
        )
    rows = splits.rows
    return splits.splitter._last_window(rows.X, rows.groups, rows.times)
