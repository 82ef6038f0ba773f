"""The methods that `NestedCV` hands on to its final model."""

from typing import Any

from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._estimators import find_tuner, is_search
from .._metrics import scoring_behind_wrappers
from .._sklearn_compat import Column, Estimator, Table


def _owner(model: Estimator, method: str) -> Estimator:
    """Look inside a search for a method that it does not hand on itself."""
    if hasattr(model, method) or not is_search(model):
        return model
    return getattr(model, "best_estimator_", model.estimator)


def _delegated(method: str) -> Any:
    def check(nested: Any) -> bool:
        if not nested.refit:
            raise AttributeError(f"{method} needs a final model. Set refit=True.")
        model = getattr(nested, "estimator_", nested.estimator)
        return hasattr(_owner(model, method), method)

    return available_if(check)


class FinalModelMixin:
    """Has each of these methods if the final model, `estimator_`, has it."""

    estimator_: Estimator

    def _final(self, method: str) -> Any:
        check_is_fitted(self, "estimator_")
        return getattr(_owner(self.estimator_, method), method)

    @_delegated("predict")
    def predict(self, X: Table) -> Any:
        """Predict with the final model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The predictions.
        """
        return self._final("predict")(X)

    @_delegated("predict_proba")
    def predict_proba(self, X: Table) -> Any:
        """Return the final model's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The probabilities, in the order of `classes_`.
        """
        return self._final("predict_proba")(X)

    @_delegated("predict_log_proba")
    def predict_log_proba(self, X: Table) -> Any:
        """Return the logarithms of the final model's class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The logarithms, in the order of `classes_`.
        """
        return self._final("predict_log_proba")(X)

    @_delegated("decision_function")
    def decision_function(self, X: Table) -> Any:
        """Return the final model's decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The decision values.
        """
        return self._final("decision_function")(X)

    @_delegated("predict_survival_function")
    def predict_survival_function(self, X: Table, **params: Any) -> Any:
        """Return the final survival model's survival function of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        **params : dict
            Options of the model's method, such as `return_array`.

        Returns
        -------
        ndarray
            The functions, as the model gives them.
        """
        return self._final("predict_survival_function")(X, **params)

    @_delegated("predict_cumulative_hazard_function")
    def predict_cumulative_hazard_function(self, X: Table, **params: Any) -> Any:
        """Return the final survival model's cumulative hazard function of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        **params : dict
            Options of the model's method, such as `return_array`.

        Returns
        -------
        ndarray
            The functions, as the model gives them.
        """
        return self._final("predict_cumulative_hazard_function")(X, **params)

    @_delegated("score_samples")
    def score_samples(self, X: Table) -> Any:
        """Return the final model's score of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The scores.
        """
        return self._final("score_samples")(X)

    @_delegated("transform")
    def transform(self, X: Table) -> Any:
        """Transform with the final model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The transformed rows.
        """
        return self._final("transform")(X)

    @_delegated("inverse_transform")
    def inverse_transform(self, X: Table) -> Any:
        """Undo the final model's `transform`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray
            The rows in the original features.
        """
        return self._final("inverse_transform")(X)

    @_delegated("score")
    def score(self, X: Table, y: Column = None, **params: Any) -> float:
        """Score the final model by the search's metric.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Their target.
        **params : dict
            Metadata for the search's `score`.

        Returns
        -------
        float
            The score.
        """
        score = self._final("score")
        if found := scoring_behind_wrappers(self.estimator_):
            scorers, refit = found[1], find_tuner(self.estimator_).refit
            scorer = scorers[refit if refit in scorers else "score"]
            value = scorer(self.estimator_, X, y, **params)
            return float(value[refit] if isinstance(value, dict) else value)
        return float(score(X, y, **params))
