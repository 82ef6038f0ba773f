import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_code_runs_and_gives_the_values_in_its_comments():
    [code] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    names = {}
    plt.switch_backend("agg")
    exec(code, names)
    plt.close("all")
    claims = re.findall(r"^(\w.*?)  # (.*)$", code, re.MULTILINE)
    assert len(claims) == 2
    for expression, value in claims:
        assert eval(expression, names) == pytest.approx(eval(value), abs=0.005)


def test_the_main_job(capsys):
    [script] = re.findall(r"\.venv/bin/python (examples/\S+)", README)
    runpy.run_path(str(ROOT / script))
    printed = capsys.readouterr().out
    for expected in [
        "route: knn_path\n",
        "k = 20, RMSE 56.44",
        "k = 43, RMSE 57.61",
        "RMSE 56.43, k = [14, 16, 10, 11, 14]",
        "RMSE 57.31, k = [40, 33, 24, 55, 50]",
        "GridSearchCV: ",
    ]:
        assert expected in printed


def test_links_lead_somewhere():
    links = re.findall(r"\]\(([^)]+)\)", README)
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
