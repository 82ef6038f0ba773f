"""Evaluate one model on given splits, whether or not it tunes itself."""

from dataclasses import dataclass, replace

from joblib import effective_n_jobs
from sklearn.base import clone

from .._data import Rows, Splits
from .._engine import (
    Evaluator,
    Location,
    Scores,
    Settings,
    TakesRows,
    Workers,
    inner_loops,
)
from .._metrics import asks_leave_one_out, plain_scorers, shortcuts_asked
from .._sklearn_compat import (
    Estimator,
    Scorer,
    Scoring,
    has_callbacks,
    validate_parameters,
)
from ._one_plan import Searched, check_reusable, search_in_one_plan
from ._rule_search import RuleSearch
from ._sklearn_search import (
    DiffersFromSklearn,
    SklearnTuner,
    can_stand_in,
    with_stand_in,
)
from ._tuner import Tuner
from ._undefined import check_metrics, warn_if_refits_each_row


@dataclass(frozen=True)
class OuterLoop:
    """The arguments that `cross_evaluate`, `compare_models` and `NestedCV` share."""

    estimator: Estimator
    scoring: Scoring
    scorers: dict[str, Scorer]
    settings: Settings
    n_jobs: int | None
    verbose: int
    memory: Location
    title: str = "Cross-validation"
    reuse_folds: bool = False

    def run(self, splits: Splits, final: Rows | None = None) -> tuple[Scores, Searched]:
        """Score the model on the splits, and fit it on the `final` rows if given."""
        if self.reuse_folds:
            self._check_reusable(splits)
        if (tuner := self._tuner()) is not None:
            try:
                return self._in_one_plan(tuner, splits, final)
            except DiffersFromSklearn:
                if self.reuse_folds:
                    raise
        return self._fit_by_fit(splits, final)

    def _tuner(self) -> Tuner | None:
        """Return the model as a search that can join one plan, if it is one."""
        model, shortcuts = self.estimator, self.settings.shortcuts
        if can_stand_in(model) and (shortcuts or self.reuse_folds):
            return SklearnTuner(model, shortcuts=shortcuts, memory=self.memory)
        is_ours = isinstance(model, RuleSearch) and type(model).fit is RuleSearch.fit
        if not is_ours or has_callbacks(model):
            return None
        validate_parameters(model)
        return Tuner.of(self._lent(parallel=False))

    def _check_reusable(self, splits: Splits) -> None:
        model = self.estimator
        if self._tuner() is None:
            raise ValueError(
                "reuse_folds=True has to choose the inner folds, which it cannot do "
                f"for this {type(model).__name__}. Pass one of our searches, "
                "GridSearchCV or RandomizedSearchCV, with any other steps inside it, "
                "or set reuse_folds=False."
            )
        if model.cv is not None or asks_leave_one_out(model.scoring):
            own = (
                f"cv={model.cv!r:.60}"
                if model.cv is not None
                else "leave-one-out scorer"
            )
            raise ValueError(
                "reuse_folds=True takes the other outer folds for the inner ones, so "
                f"the search's own {own} would be ignored. Leave it out, or set "
                "reuse_folds=False."
            )
        check_reusable(splits)

    def _blank(
        self, model: Estimator, splits: Splits, workers: Workers, memory: Location
    ) -> tuple[Evaluator, Scores]:
        settings = replace(self.settings, keep_predictions=True, all_responses=True)
        if asks_leave_one_out(self.scoring):
            settings = replace(
                settings,
                aggregate="pooled",
                shortcuts=shortcuts_asked(settings.shortcuts, self.scoring),
            )
        scorers = plain_scorers(self.scorers, model)
        evaluator = Evaluator(model, splits.rows, scorers, settings, workers, memory)
        scores = evaluator.blank([{}], splits)
        scores.wanted[:] = True
        check_metrics(scores)
        return evaluator, scores

    def _in_one_plan(
        self, tuner: Tuner, splits: Splits, final: Rows | None
    ) -> tuple[Scores, Searched]:
        search = tuner.search
        evaluator, scores = self._blank(self.estimator, splits, Workers(1), None)
        with Workers(
            search.n_jobs if self.n_jobs is None else self.n_jobs,
            self.verbose or search.verbose,
            title=self.title,
            pre_dispatch=search.pre_dispatch,
        ) as workers:
            searched = search_in_one_plan(
                tuner,
                replace(splits, rows=splits.rows.inside()),
                workers,
                reuse_folds=self.reuse_folds,
                final=final,
            )
        for split, fitted in enumerate(searched.outer):
            evaluator.adopt(scores, {}, split, fitted)
        evaluator.fill([scores])
        return scores, searched

    def _fit_by_fit(
        self, splits: Splits, final: Rows | None
    ) -> tuple[Scores, Searched]:
        loops = [loop.estimator for loop in inner_loops(self.estimator)]
        # Outer splits alone would leave most of a large machine idle.
        lends_workers = (
            effective_n_jobs(self.n_jobs) >= 2 * len(splits)
            and bool(loops)
            and all(hasattr(loop, "n_jobs") for loop in loops)
        )
        n_jobs = 1 if lends_workers else self.n_jobs
        with Workers(n_jobs, self.verbose, title=self.title) as workers:
            model = self._lent(parallel=lends_workers)
            evaluator, scores = self._blank(model, splits, workers, self.memory)
            if final is not None:
                workers.expect(1)
                model = self._lent(parallel=True)
                last = Evaluator(
                    model, splits.rows, {}, Settings(), workers, self.memory
                )
            evaluator.fill(
                [scores], lambda: warn_if_refits_each_row(self.scoring, scores)
            )
            searched = Searched.of([scores.models[i] for i in sorted(scores.models)])
            if final is not None:
                searched.final = last.fit([({}, final.positions)])[0].model
        return scores, searched

    def _lent(self, *, parallel: bool) -> Estimator:
        """Lend our options to the searches inside the model that have set none."""
        lent: dict[str, object] = {}
        shortcuts = self.settings.shortcuts
        for loop in inner_loops(self.estimator):
            own, prefix = loop.estimator, loop.prefix
            if parallel and self.n_jobs and getattr(own, "n_jobs", 1) is None:
                lent[f"{prefix}n_jobs"] = self.n_jobs
            if isinstance(own, TakesRows):
                if self.memory and own.memory is None:
                    lent[f"{prefix}memory"] = self.memory
                if shortcuts is not True and own.shortcuts is not False:
                    lent[f"{prefix}shortcuts"] = shortcuts
        model = clone(self.estimator).set_params(**lent) if lent else self.estimator
        return with_stand_in(model, shortcuts) if shortcuts else model
