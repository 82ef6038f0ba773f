"""The manual's table has every shortcut."""

from pathlib import Path

import pytest

from skcv_extra._shortcuts import SHORTCUTS
from skcv_extra._shortcuts._base import names_in

PAGE = Path(__file__).parents[2] / "doc" / "shortcuts.rst"


@pytest.mark.parametrize("shortcut", SHORTCUTS, ids=lambda shortcut: shortcut.name)
def test_each_shortcut_has_a_row_with_its_parameters_and_grade(shortcut):
    table = PAGE.read_text(encoding="utf-8").partition(".. list-table::")[2]
    rows = table.split("\n\n")[1].split("   * - ")
    [row] = [row for row in rows if f"``{shortcut.name}``" in row]
    _, parameters, grade, _, _ = row.split("\n     - ")
    other = "fair draw" if getattr(shortcut, "redraws", False) else "exact"
    assert grade.startswith("converged" if shortcut.converged else other)
    for parameter in getattr(shortcut, "parameters", {}).values():
        assert all(f"``{name}``" in parameters for name in names_in(parameter))
