"""The steps of a search, which an outer loop can take for many sets of rows at once."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from .._data import Positions, Rows, Splits
from .._engine import Evaluator, Location, Scores, Settings, Workers
from .._engine._candidate_list import list_candidates
from .._metrics import (
    Metric,
    asks_leave_one_out,
    describe_scorer,
    is_several,
    plain_scorers,
    scorers_for,
    shortcuts_asked,
)
from .._metrics._advisory import Advisory
from .._sklearn_compat import Column, Estimator, Params, Scorer, Table
from .._splitters._base import Seed
from .._statistics import (
    Choice,
    Curve,
    Rule,
    Simplest,
    Simplicity,
    corrected_score,
    failed_fits,
    race,
)
from .._statistics._constant import constant_of
from .._statistics._one_std_error import AutoGuard
from ._auto_guard import GUARD, advisers_for
from ._choice_warnings import warn_if_one_class, warn_of_ignored_parameters
from ._combinations import check_correctable, check_has_std_errors, check_options
from ._cv_results import cv_results, warn_of_undefined_means
from ._meta import final_window, forget_fit
from ._metadata import read_rows, split_rows, unbound
from ._undefined import check_metrics, undefined_error, warn_if_refits_each_row


@dataclass(frozen=True)
class Tuning:
    """One search on one set of rows, checked and ready to be evaluated."""

    scores: Scores
    # None with several metrics and no refit, where nothing is chosen.
    rule: Rule | None
    # Where in the whole X the rows of its final fit are. None for all.
    final_rows: Positions | None
    # The order in which a race takes the splits.
    order: Positions


@dataclass(frozen=True)
class Tuner:
    """An unfitted search, and our options for it. The defaults are scikit-learn's."""

    search: Estimator
    simplest: Simplest = "auto"
    n_std_errors: float = 0.0
    max_loss: float | None = None
    aggregate: str = "mean"
    shortcuts: bool | str = True
    memory: Location = None
    guard: str | Scorer | None = None
    race: bool = False
    correct_bias: bool = False
    unit: str = "row"
    refit_on: str = "all"
    random_state: Seed = None
    # The metrics that guard="auto" adds, once the rows have shown that it acts.
    advisers: Mapping[str, Advisory] | None = None

    @classmethod
    def of(cls, search: Estimator) -> Self:
        """Take the options from one of our searches."""
        options = fields(cls)[1:-1]
        return cls(search, *(getattr(search, option.name) for option in options))

    @property
    def several(self) -> bool:
        return is_several(self.search.scoring)

    @property
    def named_guard(self) -> str | Scorer | None:
        return None if self.guard == "auto" else self.guard

    @property
    def deciding(self) -> str:
        """The name of the score that chooses. One function may return several."""
        refit, scoring = self.search.refit, self.search.scoring
        is_named = isinstance(refit, str) and (self.several or callable(scoring))
        return str(refit) if is_named else "score"

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """The scorers of `scoring`, and the guard's if that is none of them."""
        estimator = self.search.estimator
        scorers = scorers_for(estimator, self.search.scoring)
        if self.named_guard is None or (self.several and self.guard in list(scorers)):
            return scorers
        if callable(self.search.scoring) and isinstance(self.search.refit, str):
            raise ValueError(
                "guard cannot be set beside one function that returns several scores. "
                "Pass scoring as a dict of scorers, and name one of them in guard."
            )
        if GUARD in scorers:
            raise ValueError(
                f"scoring has a metric named {GUARD!r}, which cv_results_ needs for "
                f"guard={self.guard!r}. Rename it."
            )
        return scorers | {GUARD: scorers_for(estimator, self.guard)["score"]}

    def read(self, X: Table, y: Column, params: Params, **columns: Column) -> Rows:
        search = self.search
        self.check_refit(self.scorers if self.several else None)
        check_options(self, chooses=bool(search.refit) or not self.several)
        options = {"cv": search.cv, "scorers": self.scorers, **columns}
        return read_rows(
            type(search).__name__, search.estimator, X, y, params, **options
        )

    def auto_guard(self, rows: Rows) -> dict[str, Advisory] | None:
        """Return the metrics that guard="auto" adds, or None if it does not act."""
        search, chooses = self.search, bool(self.search.refit) or not self.several
        if self.guard != "auto" or not (self.n_std_errors and chooses):
            return None
        name = self.deciding if self.several else "score"
        metric = Metric(name, plain_scorers(self.scorers, search.estimator)[name], rows)
        score = self.deciding if metric.needs_model else name
        return advisers_for(search, metric, score, self.scorers)

    def for_rows(self, rows: Rows) -> Self:
        """Settle the automatic guard, once for all subsets of these rows."""
        return replace(self, advisers=self.auto_guard(rows))

    def check_refit(self, metrics: Collection[str] | None) -> None:
        if callable(refit := self.search.refit):
            raise ValueError(
                "refit cannot be a function here, as the rule makes the choice. Steer "
                "it with simplest and n_std_errors, or use GridSearchCV."
            )
        if metrics is not None and refit and refit not in metrics:
            raise ValueError(
                f"With several metrics, refit must name the one that the rule uses "
                f"({', '.join(map(repr, metrics))}) or be False; got {refit!r}."
            )

    def evaluator(self, rows: Rows, workers: Workers) -> Evaluator:
        search, scoring = self.search, self.search.scoring
        settings = Settings(
            aggregate="pooled" if asks_leave_one_out(scoring) else self.aggregate,
            unit=self.unit,
            shortcuts=shortcuts_asked(self.shortcuts, scoring),
            error_score=search.error_score,
            train_scores=search.return_train_score,
            keep_predictions=self.race or self.correct_bias,
            in_search=True,
        )
        scorers = plain_scorers(self.scorers, search.estimator) | dict(
            self.advisers or {}
        )
        return Evaluator(
            search.estimator, rows, scorers, settings, workers, self.memory
        )

    def prepare(
        self, evaluator: Evaluator, rows: Rows, splits: Splits | None = None
    ) -> Tuning:
        """Draw the candidates and splits, and refuse whatever is bound to fail."""
        search, candidates = self.search, list_candidates(self.search)
        if splits is None:
            classifier = is_classifier(search.estimator)
            splits = split_rows(rows, search.cv, search.scoring, classifier=classifier)
        scores = evaluator.blank(candidates, splits)
        if rule := self._rule(candidates):
            check_has_std_errors(scores, rule)
            if self.correct_bias:
                check_correctable(scores, rule)
        check_metrics(scores, rule.metrics if rule else [])
        window = final_window(self.refit_on, unbound(search.cv), splits)
        final_rows = rows.positions if window is None else rows.in_source(window)
        return Tuning(scores, rule, final_rows, np.arange(len(splits)))

    def _rule(self, candidates: Sequence[Params]) -> Rule | None:
        refit = self.search.refit
        if self.several and not refit:
            return None
        simplicity = None
        if self.n_std_errors:
            simplicity = Simplicity.of(self.search.estimator, candidates, self.simplest)
            warn_of_ignored_parameters(simplicity)
        guard = auto_guard = None
        if self.named_guard is not None:
            guard = GUARD if GUARD in self.scorers else str(self.guard)
        # With nothing to simplify, the top candidate is taken as it is.
        if self.advisers is not None and simplicity and simplicity.criteria:
            auto_guard = AutoGuard(*self.advisers)
        return Rule(
            self.deciding,
            guard,
            self.n_std_errors,
            simplicity,
            self.max_loss,
            auto_guard,
        )

    def evaluate(
        self,
        evaluator: Evaluator,
        tunings: Sequence[Tuning],
        later: Sequence[Tuning] = (),
    ) -> None:
        """Fill the tunings' scores, and share the fits with those that come `later`."""
        tables = [tuning.scores for tuning in (*tunings, *later)]
        evaluator.fill(tables)  # nothing is wanted yet, so only held-out shortcuts run
        warn_if_refits_each_row(self.search.scoring, tables[0])
        races = []
        for tuning in tunings:
            if self.race and tuning.rule:
                bundles = evaluator.served_together(tuning.scores)
                races.append(race(tuning.scores, tuning.rule, bundles, tuning.order))
            else:
                tuning.scores.wanted[:] = True
        # The races advance in step, so that each round fills all the workers.
        for _ in zip_longest(*races) if races else [None]:
            evaluator.fill(tables)
        for tuning in tunings:
            evaluator.workers.advance(int(np.count_nonzero(~tuning.scores.done)))

    def record(self, tuning: Tuning, search: Estimator) -> None:
        """Set on `search` what it learned, once there is sure to be a choice."""
        scores, rule = tuning.scores, tuning.rule
        scores.raise_if_all_failed()
        results, curves = cv_results(scores)
        scores_asked = [n for n in scores.metrics if n not in (self.advisers or ())]
        if self.race:
            results["n_splits_evaluated"] = np.count_nonzero(scores.done, axis=1)
        several = self.several or set(scores_asked) - {GUARD} != {"score"}
        self.check_refit(scores_asked if several else None)
        learned: dict[str, Any] = {}
        if rule and (search.refit or not several):
            rule = rule if several else replace(rule, metric="score")
            constants = {name: constant_of(scores, name) for name in rule.need_constant}
            for name, constant in constants.items():
                curves[name] = replace(curves[name], constant=constant.score)
            choice = self._choose(scores, rule, curves)
            learned = {
                "top_index_": choice.top,
                "threshold_": choice.threshold,
                "eligible_": choice.eligible,
                "best_index_": choice.chosen,
                "best_params_": results["params"][choice.chosen],
                "best_score_": curves[rule.metric].means[choice.chosen],
                "_decision_": self._decision(rule, curves[rule.metric], choice),
            }
            if self.correct_bias:
                rng = check_random_state(deepcopy(self.random_state))
                score, interval = corrected_score(scores, rule, curves, constants, rng)
                learned |= {"corrected_score_": score, "corrected_interval_": interval}
        scores.warn()
        warn_of_undefined_means(results, scores)
        if rule and learned:
            results |= _choice_columns(rule, curves, choice)

        forget_fit(search)
        search.__dict__.update(learned)
        search.cv_results_, search.multimetric_ = results, several
        search.n_splits_, search.scorer_ = len(scores.splits), self.public_scorer()
        search.declined_ = dict(sorted(scores.notes.declined.items()))

    def public_scorer(self) -> Scorer | dict[str, Scorer]:
        estimator = self.search.estimator
        scorers = plain_scorers(scorers_for(estimator, self.search.scoring), estimator)
        return scorers if self.several else scorers["score"]

    def _choose(self, scores: Scores, rule: Rule, curves: dict[str, Curve]) -> Choice:
        running = np.asarray(scores.done.all(axis=1))
        if self.race:
            running &= ~failed_fits(scores)
        for name in rule.metrics:
            running &= np.isfinite(curves[name].means)
            if not running.any():
                scorer, estimator = scores.metrics[name].scorer, self.search.estimator
                raise undefined_error(scores, name, describe_scorer(scorer, estimator))
        return rule.choose(curves, running)

    def _decision(self, rule: Rule, curve: Curve, choice: Choice) -> dict[str, Any]:
        """Note what decided, as plain data for the display and `methods()`."""
        order = None
        if rule.simplicity is not None and not callable(self.simplest):
            given = self.simplest
            order = dict(rule.simplicity.used if isinstance(given, str) else given)
        scale = rule.auto_guard.scale if rule.auto_guard else None
        is_paired = rule.max_loss is not None and curve.periods is not None
        return {
            "max_loss": rule.max_loss if np.isfinite(curve.constant) else None,
            "capped": choice.capped,
            "paired": is_paired and rule.n_std_errors > 0,
            "outpaced": np.flatnonzero(choice.outpaced).tolist(),
            "guard": self.advisers[scale].scoring if self.advisers and scale else None,
            "top_only": rule.auto_guard is not None and scale is None,
            "order": order,
        }

    def keep(self, search: Estimator, model: Estimator, seconds: float) -> None:
        """Give a search that has chosen its final model."""
        search.best_estimator_, search.refit_time_ = model, seconds
        if hasattr(model, "feature_names_in_"):
            search.feature_names_in_ = model.feature_names_in_

    def review(self, model: Estimator, rows: Rows) -> None:
        """Warn if the final model, which was fitted on `rows`, is of no use."""
        if self.named_guard is None and self.advisers is None:
            name = str(self.search.refit) if self.several else "score"
            scorer = plain_scorers(self.scorers, self.search.estimator)[name]
            warn_if_one_class(model, rows, Metric(name, scorer, rows))


def _choice_columns(
    rule: Rule, curves: Mapping[str, Curve], choice: Choice
) -> dict[str, Any]:
    columns = {}
    # Without split columns, which a program might take for those of its own metric.
    for name in rule.advisers[:1]:
        columns[f"mean_test_{name}"] = curves[name].means
        columns[f"std_error_test_{name}"] = curves[name].std_errors
    chosen = np.arange(len(choice.eligible)) == choice.chosen
    return columns | {"eligible": choice.eligible.copy(), "chosen": chosen}
