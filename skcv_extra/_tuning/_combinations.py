"""Refuse, before any fit, the options of a search that cannot work together."""

import numpy as np

from .._engine import Scores
from .._metrics import Metric, describe_scorer
from .._sklearn_compat import Estimator
from .._statistics import MIN_BLOCKS, Rule
from .._statistics._bias import is_order_statistic
from .._statistics._race import are_in_time


def check_options(options: Estimator, *, chooses: bool) -> None:
    if options.race and options.correct_bias:
        raise ValueError(
            "correct_bias=True resamples every candidate's predictions for all rows, "
            "and race=True leaves most of those out. Set one of them to False, or put "
            "the race in NestedCV."
        )
    asked = {
        "guard": options.named_guard,
        "race": options.race,
        "correct_bias": options.correct_bias,
    }
    for name, value in asked.items():
        if value and not chooses:
            raise ValueError(
                f"{name} serves the rule's choice, but with several metrics and "
                "refit=False none is made. Set refit to the metric that is to choose."
            )


def _metric(scores: Scores, name: str) -> Metric:
    # The names that one function returns are not known before it has run.
    return scores.metrics.get(name, scores.target.metrics[0])


def check_has_std_errors(scores: Scores, rule: Rule) -> None:
    names = rule.metrics if rule.n_std_errors else rule.metrics[1:]
    if len(scores.splits) == 1 and any(_metric(scores, n).needs_model for n in names):
        raise ValueError(
            "With one split and a scorer that takes the fitted model there is no "
            "standard error. Use more splits, a scorer made by make_scorer, or "
            "n_std_errors=0."
        )


def check_correctable(scores: Scores, rule: Rule) -> None:
    splits, rows = scores.splits, scores.rows
    if are_in_time(splits):
        raise ValueError(
            "correct_bias=True resamples rows as if they were independent, which they "
            "are not under time-ordered or purged splits. Use NestedCV."
        )
    for name in rule.metrics:
        if (metric := _metric(scores, name)).needs_model:
            raise ValueError(
                f"correct_bias=True scores stored predictions, but {metric.scorer!r} "
                "takes a fitted model. Name a metric in scoring, or use make_scorer or "
                "NestedCV."
            )
        if is_order_statistic(metric):
            raise ValueError(
                f"correct_bias=True needs a metric that every row bears on, but "
                f"{describe_scorer(metric.scorer)} is set by one or two rows, as a "
                "median or a maximum is. Use a mean such as 'neg_mean_absolute_error', "
                "or NestedCV."
            )
    codes, unit = rows.group_codes, "rows" if rows.groups is None else "groups"
    tested = splits.test_rows if codes is None else codes[splits.test_rows]
    if (count := len(np.unique(tested))) < MIN_BLOCKS:
        raise ValueError(
            f"correct_bias=True resamples the {unit} that are tested, and needs "
            f"{MIN_BLOCKS} of them, but there are {count}. Use NestedCV."
        )
