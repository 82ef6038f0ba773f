"""The name of a metric in running text."""

from .._metrics import METRIC_NAMES, describe_scorer
from .._sklearn_compat import Estimator, Scorer, scorer_parts
from ._call_text import function_name, function_text

_PROSE = {
    "brier_score": "Brier score",
    "concordance_index": "concordance index",
    "concordance_index_ipcw": "censoring-weighted concordance index",
    "cumulative_dynamic_auc": "time-dependent area under the ROC curve",
    "d2_absolute_error_score": "D² of the absolute error",
    "d2_brier_score": "D² of the Brier score",
    "d2_log_loss_score": "D² of the log loss",
    "f1": "F1 score",
    "integrated_brier_score": "integrated Brier score",
    "jaccard": "Jaccard index",
    "matthews_corrcoef": "Matthews correlation coefficient",
    "mean_poisson_deviance": "mean Poisson deviance",
    "npv": "negative predictive value",
    "r2": "R²",
    "roc_auc": "area under the ROC curve",
    "top_k_accuracy": "top-2 accuracy",
}
_AVERAGES = {
    "macro": "macro-averaged",
    "micro": "micro-averaged",
    "ovo": "one-versus-one",
    "ovr": "one-versus-rest",
    "samples": "row-averaged",
    "weighted": "prevalence-weighted",
}


def metric_words(scorer: Scorer, model: Estimator) -> str:
    """Name a metric in words. A loss goes by its own name, not its negative's."""
    label = label_of(scorer, model)
    if label.endswith(".score"):
        return "model's own score"
    if (made := scorer_parts(scorer)) is None:
        return name_in_words(label) if label.isidentifier() else "custom score"
    name = function_name(getattr(made.function, "func", made.function))
    if name is None:
        return f"custom {'loss' if made.sign < 0 else 'score'}"
    # Some functions have their scorer's name, which says nothing of their arguments.
    if label in METRIC_NAMES and not (label == name and made.kwargs):
        return name_in_words(label)
    return function_text(made.function, (), made.kwargs)


def label_of(scorer: Scorer, model: Estimator) -> str:
    return describe_scorer(getattr(scorer, "func", scorer), model)


def name_in_words(name: str) -> str:
    """Spell out the name of a scorer. An unknown one is kept, less any "neg_"."""
    positive = name.removeprefix("neg_")
    if positive in _PROSE:
        return _PROSE[positive]
    if name not in METRIC_NAMES:
        return positive
    metric, _, average = name.rpartition("_")
    if average in _AVERAGES:
        return f"{_AVERAGES[average]} {name_in_words(metric)}"
    return positive.replace("_", " ")
