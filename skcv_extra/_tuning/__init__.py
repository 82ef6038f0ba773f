"""What to evaluate and what to choose, in a search alone or inside an outer loop."""

from ._meta import REFIT_ON, final_window, forget_fit, inherit_tags
from ._metadata import (
    calls,
    check_target,
    fit_router,
    read_rows,
    split_rows,
    unbound,
)
from ._one_plan import Searched
from ._outer_loop import OuterLoop
from ._outer_scoring import outer_scoring, plain_scoring
from ._rule_search import RULE_CONSTRAINTS, RuleSearch
from ._undefined import check_metrics, undefined_error, warn_if_refits_each_row

__all__ = [
    "REFIT_ON",
    "RULE_CONSTRAINTS",
    "OuterLoop",
    "RuleSearch",
    "Searched",
    "calls",
    "check_metrics",
    "check_target",
    "final_window",
    "fit_router",
    "forget_fit",
    "inherit_tags",
    "outer_scoring",
    "plain_scoring",
    "read_rows",
    "split_rows",
    "unbound",
    "undefined_error",
    "warn_if_refits_each_row",
]
