"""Fail unless this is the given Python, with the newest scikit-learn that pip has."""

import json
import subprocess
import sys
from importlib.metadata import version

python = "{}.{}".format(*sys.version_info)
if python != sys.argv[1]:
    sys.exit(f"The tests ran on Python {python}, not on {sys.argv[1]}.")

pip = "pip install -q --dry-run --ignore-installed --no-deps --report - scikit-learn"
report = json.loads(subprocess.check_output([sys.executable, "-m", *pip.split()]))
newest, tested = report["install"][0]["metadata"]["version"], version("scikit-learn")
if tested != newest:
    sys.exit(
        f"The tests ran on scikit-learn {tested}, but a newcomer gets {newest}. Move "
        "the package that holds it back from the test extra to the integrations extra."
    )
print(f"Tested on Python {python} with scikit-learn {tested}.")
