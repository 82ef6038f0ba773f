"""A hash of everything that a result depends on, code included."""

import dis
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy
import scipy
import sklearn
from joblib.hashing import NumpyHasher

_PACKAGE = __name__.partition(".")[0]
# Settings that change what estimators compute, unlike those for display.
_SETTINGS = ("array_api_dispatch", "enable_metadata_routing", "transform_output")


def fingerprint(work: Any) -> str:
    versions = [module.__version__ for module in (numpy, scipy, sklearn)]
    settings = [sklearn.get_config()[name] for name in _SETTINGS]
    return str(_Hasher().hash((_own_source(), sys.version, versions, settings, work)))


@cache
def _own_source() -> str:
    """Hash this package, whose version number need not change when it does."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class _Hasher(NumpyHasher):
    """Pickle knows a function by its name alone, and would miss an edit to it."""

    def __init__(self) -> None:
        super().__init__(hash_name="sha256")
        self._described: set[int] = set()

    def memoize(self, obj: Any) -> None:
        # Whether two equal tuples or arrays are one object differs from run to run.
        if not isinstance(obj, tuple | numpy.ndarray):
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        if isinstance(obj, ModuleType):
            obj = obj.__name__, _release(obj.__name__)
        elif isinstance(obj, CodeType):
            obj = obj.co_code, obj.co_consts, obj.co_names
        elif isinstance(obj, frozenset):
            obj = "frozenset", set(obj)
        elif isinstance(obj, staticmethod | classmethod):
            obj = obj.__func__
        elif isinstance(obj, property):
            obj = obj.fget
        elif isinstance(obj, cached_property):
            obj = obj.func
        elif isinstance(obj, FunctionType | type):
            obj = self._describe(obj)
        super().save(obj)

    def _describe(self, obj: Any) -> tuple[Any, ...]:
        name = obj.__module__, obj.__qualname__
        release = _release(obj.__module__ or "")
        is_function = isinstance(obj, FunctionType)
        # A library's closure has one name for all the values that it may hold.
        if id(obj) in self._described or (release and "<locals>" not in name[1]):
            return *name, release
        self._described.add(id(obj))
        if not is_function:
            methods = [v for v in vars(obj).values() if isinstance(v, FunctionType)]
            written = set().union(*(_written_names(m.__code__) for m in methods))
            members = {
                k: v
                for k, v in vars(obj).items()
                if isinstance(v, FunctionType)
                or not (k in written or k.startswith(("__", "_abc_")))
            }
            return *name, obj.__bases__, members
        code = obj.__code__
        cells = (cell.cell_contents for cell in obj.__closure__ or ())
        used = dict(zip(code.co_freevars, cells, strict=True))
        if release:
            return *name, release, used
        used |= {k: obj.__globals__.get(k) for k in _global_names(code) - set(used)}
        used = {k: used[k] for k in used.keys() - _written_names(code)}
        for key, value in used.items():
            if isinstance(value, ModuleType) and not _release(value.__name__):
                named = {
                    s.argval for s in _instructions(code) if s.opcode in dis.hasname
                }
                used[key] = {k: vars(value).get(k) for k in named}
        return *name, code, obj.__defaults__, obj.__kwdefaults__, used


def _release(module_name: str) -> str | None:
    """Return the version of an installed library, and None for the user's own code."""
    package = module_name.partition(".")[0]
    if package == _PACKAGE or package in sys.stdlib_module_names:
        return package
    module = sys.modules.get(package)
    folders = Path(getattr(module, "__file__", None) or "").parts
    if "site-packages" in folders or "dist-packages" in folders:
        return getattr(module, "__version__", None)
    return None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _global_names(code: CodeType) -> set[str]:
    return {step.argval for step in _instructions(code) if step.opname == "LOAD_GLOBAL"}


def _written_names(code: CodeType) -> set[str]:
    """Find the counters and logs that code keeps: its output, not its input."""
    steps, names = list(_instructions(code)), set()
    for step, then, last in zip(steps, steps[1:], steps[2:], strict=False):
        assigns = step.opname in ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF")
        adds_to = step.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_DEREF") and (
            (then.opname.startswith("LOAD") and then.argval in ("append", "extend"))
            or (then.opname == "LOAD_CONST" and last.opname in ("COPY", "STORE_SUBSCR"))
        )
        if assigns or adds_to:
            names.add(step.argval)
    return names
