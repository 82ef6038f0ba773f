"""Values computed by R and baycomp, kept beside the repository."""

import json
from functools import cache
from pathlib import Path

import pytest

_FILE = Path(__file__).parents[2] / "shared" / "reference" / "r.json"


@cache
def _sections():
    return json.loads(_FILE.read_text(encoding="utf-8"))


def reference_cases(section, key="cases"):
    """Return a section's cases for `parametrize`: one skip without the file."""
    if not _FILE.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"no {_FILE.name}"))]
    cases = _sections()[section][key]
    return [pytest.param(c, id=c.get("name", str(i))) for i, c in enumerate(cases)]
