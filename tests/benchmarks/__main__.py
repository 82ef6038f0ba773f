"""Run the benchmarks: `python -m tests.benchmarks [name ...]`."""

import argparse
import importlib
import sys
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from .measure import BENCHMARKS


def main():
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        importlib.import_module(f".{path.stem}", __package__)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")

    # The jobs name C, as users' grids do and as every supported release allows.
    warnings.filterwarnings("ignore", "'Cs?' was deprecated", FutureWarning)
    missed = 0
    with threadpool_limits(1):
        for name in names:
            for figure in BENCHMARKS[name]():
                bounds = {">=": figure.at_least, "<=": figure.at_most}
                target = " ".join(
                    f"{k} {v:g}" for k, v in bounds.items() if v is not None
                )
                verdict = ("ok" if figure.met else "MISSED") if target else ""
                print(
                    f"{name:<16} {figure.label:<46} {figure.value:>9.4g}"
                    f"  {target:<9} {verdict:<6} {figure.detail}",
                    flush=True,
                )
                missed += not figure.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
