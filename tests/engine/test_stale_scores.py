"""Edit, one at a time, each thing that a stored score can depend on."""

import importlib
import sys
from types import ModuleType

import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge

from skcv_extra import cross_evaluate
from skcv_extra._engine._fingerprint import fingerprint

SCRIPT = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Lasso
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import edited_helpers as helpers

columns = [0, 1]
SHRINK = {"by": 1.0}
BY_NAME = 1.5
masked = np.ma.array([1.0, 2.0], mask=[False, False])
calls = 1

@functools.lru_cache
def cached():
    return 1.25

def tagged():
    return tagged.value
tagged.value = 1.75

class Base(TransformerMixin, BaseEstimator):
    def inherited(self):
        return 2.5

class Pick(Base):
    gain = 3.0

    def __init__(self, order=None):
        self.order = order

    @property
    def share(self):
        return 0.7

    def fit(self, X, y=None):
        with open(LOG_PATH, "a") as log:
            log.write(".")
        self.columns = columns
        self.gain = self.gain * 1
        return self

    def transform(self, X, power=1):
        global calls
        calls = calls + 0
        from edited_late import LATE
        scale = self.gain * SHRINK["by"] * self.share * self.inherited() * cached()
        scale *= helpers.SCALE * getattr(helpers, "HID" + "DEN") * dynamic() * LATE
        scale *= tagged() * masked.mean() * calls * next(iter(self.order.values()))
        return X[:, self.columns] ** power * scale / 40

def dynamic():
    return globals()["BY_" + "NAME"]

def times(factor):
    return lambda X: X * factor

def loss(y, predicted, sample_weight=None, exponent=1):
    return np.mean(np.abs(y - predicted) ** exponent)

model = make_pipeline(
    Pick({"a": 1.0, "b": 0.5}),
    FunctionTransformer(times(1.1)),
    FunctionTransformer(functools.partial(np.multiply, 1.2)),
    Lasso(alpha=2.0),
)
X, y = X * 1, y + 0 * X[:, 2]
options = {
    "cv": KFold(3, shuffle=True, random_state=0),
    "scoring": make_scorer(loss, greater_is_better=False, exponent=1.0),
    "params": {"lasso__sample_weight": 1 + np.arange(30) % 2},
}
"""
HELPERS = "SCALE = 1.3\nHIDDEN = 1.4\n"
LATE = "LATE = 1.6\n"
EDITS = {
    "X": ("X * 1,", "X * 1.001,"),
    "y": ("0 * X[:, 2]", "1 * X[:, 2]"),
    "weights": ("% 2", "% 3"),
    "splits": ("random_state=0", "random_state=1"),
    "parameter": ("alpha=2.0", "alpha=3.0"),
    "order in a dict": ('{"a": 1.0, "b": 0.5}', '{"b": 0.5, "a": 1.0}'),
    "method's body": ("/ 40", "/ 41"),
    "operator": ("** power * scale", "** power + scale"),
    "default argument": ("power=1", "power=3"),
    "inherited method": ("return 2.5", "return 2.6"),
    "property": ("return 0.7", "return 0.8"),
    "global that is stored under its name": ("columns = [0, 1]", "columns = [0, 2]"),
    "global that is assigned to": ("calls = 1\n", "calls = 2\n"),
    "item of a global": ('"by": 1.0', '"by": 2.0'),
    "global looked up by name": ("BY_NAME = 1.5", "BY_NAME = 2.5"),
    "mask": ("[False, False]", "[False, True]"),
    "cached function": ("return 1.25", "return 1.35"),
    "function's attribute": ("= 1.75", "= 1.85"),
    "closure": ("times(1.1)", "times(2.1)"),
    "partial": ("multiply, 1.2", "multiply, 2.2"),
    "class attribute": ("gain = 3.0", "gain = 4.0"),
    "scorer's body": ("np.mean(np.abs", "np.median(np.abs"),
    "scorer's argument": ("exponent=1.0", "exponent=2.0"),
    "scorer's sign": ("better=False", "better=True"),
    "module's attribute": ("SCALE = 1.3", "SCALE = 2.3"),
    "module's attribute by name": ("HIDDEN = 1.4", "HIDDEN = 2.4"),
    "module imported in a body": ("LATE = 1.6", "LATE = 22.6"),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the script as a new process would, and return its score and fit count."""
    monkeypatch.syspath_prepend(tmp_path)
    log = tmp_path / "log"

    def run(edit=("", ""), memory=tmp_path / "cache"):
        log.write_text("")
        (tmp_path / "edited_late.py").write_text(LATE.replace(*edit))
        sys.modules.pop("edited_late", None)
        importlib.invalidate_caches()
        helpers = ModuleType("edited_helpers")
        exec(HELPERS.replace(*edit), vars(helpers))
        monkeypatch.setitem(sys.modules, "edited_helpers", helpers)
        X, y = make_regression(30, 3, noise=20, random_state=0)
        names = {"__name__": "notebook", "X": X, "y": y, "LOG_PATH": str(log)}
        exec(SCRIPT.replace(*edit), names)
        data = names["model"], names["X"], names["y"]
        result = cross_evaluate(*data, **names["options"], memory=memory)
        return result.estimate, len(log.read_text())

    yield run
    sys.modules.pop("edited_late", None)


def test_without_an_edit_nothing_is_fitted_again(run):
    score, n_fits = run()
    assert (n_fits, run()) == (3, (score, 0))


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_gives_the_fresh_result(run, edit):
    assert (SCRIPT + HELPERS + LATE).count(edit[0]) == 1
    (before, _), (after, _) = run(), run(edit)
    assert before != after == run(edit, memory=None)[0]


def test_a_patched_library_method_is_seen(tmp_path, monkeypatch):
    X, y = make_regression(30, 3, random_state=0)
    options = {"memory": tmp_path, "shortcuts": False}
    assert cross_evaluate(Ridge(), X, y, **options).estimate > 0.9
    monkeypatch.setattr(Ridge, "predict", lambda self, X: np.zeros(len(X)))
    assert cross_evaluate(Ridge(), X, y, **options).estimate < 0.1


def test_code_in_a_notebook_is_the_users_although_its_launcher_is_installed(
    monkeypatch,
):
    monkeypatch.setattr(sys.modules["__main__"], "__file__", np.__file__, raising=False)
    before, after = (eval(f"lambda: {n}", {"__name__": "__main__"}) for n in (1, 2))
    assert fingerprint(before) != fingerprint(after)


@pytest.mark.parametrize(
    "statement",
    [
        "VALUE = __import__('through_' + 'another').VALUE",
        "from folder.inner import VALUE",
        "from folder import inner; VALUE = inner.VALUE",
        "from folder.relative import VALUE",
        "from through_another import VALUE",
    ],
)
def test_an_edit_behind_an_import_in_a_body_is_seen(tmp_path, monkeypatch, statement):
    monkeypatch.syspath_prepend(tmp_path)
    (folder := tmp_path / "folder").mkdir()  # with no __init__.py
    (folder / "relative.py").write_text("from .inner import VALUE")
    (tmp_path / "through_another.py").write_text("from folder.relative import *")
    names = {"__name__": "notebook"}
    exec(f"def step(): {statement}; return VALUE", names)
    keys = []
    for value in 1, 1, 2:
        (folder / "inner.py").write_text(f"VALUE = {value}")
        keys.append(fingerprint(names["step"]))
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize("method", ["eval", "query"])
def test_a_frames_expression_depends_on_the_globals_that_it_names(method):
    def key(**values):
        names = {"__name__": "notebook", "limit": 1} | values
        exec(f"def step(frame): return frame.{method}('a > @limit')", names)
        return fingerprint(names["step"])

    assert key() == key() != key(limit=2)


def test_code_that_calls_this_package_can_be_stored():
    assert fingerprint(lambda: cross_evaluate) == fingerprint(lambda: cross_evaluate)
