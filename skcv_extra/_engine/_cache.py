"""Finished work on disk, one file an entry, in a folder named for the whole job."""

import os
import pickle
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from joblib import wrap_non_picklable_objects

from ._fingerprint import fingerprint


def check_memory(memory: Any) -> Path | None:
    """Return the folder that a `memory` argument stands for."""
    location = getattr(memory, "location", memory)
    if location is not None and not isinstance(location, str | os.PathLike):
        raise ValueError(
            f"memory must be None, a folder's path or a joblib.Memory; got {memory!r}."
        )
    return None if location is None else Path(location).expanduser().absolute()


@dataclass(frozen=True)
class Cache:
    """An entry is named by the hash of its bytes, so a damaged one shows."""

    folder: Path

    @classmethod
    def open(cls, memory: Any, work: Any) -> Self | None:
        """Return the cache for `work`, which is everything the results depend on."""
        if (root := check_memory(memory)) is None:
            return None
        try:
            return cls(root / "skcv_extra" / fingerprint(work))
        except Exception as error:
            warnings.warn(
                f"memory is not used, because the job cannot be identified ({error}). "
                "Use an estimator, scorer and data that can be pickled.",
                stacklevel=2,
            )
            return None

    def load(self) -> Iterator[Any]:
        paths: list[Path] = []
        with suppress(OSError):
            paths = sorted(self.folder.glob("*.pkl"))
        for path in paths:
            try:
                content = path.read_bytes()
                if sha256(content).hexdigest() != path.stem:
                    continue
                entry = pickle.loads(content)
            except Exception:  # whatever is wrong with it, it is recomputed
                continue
            yield entry

    def store(self, entry: Any) -> str | None:
        """Write an entry, or return a warning that says why it could not be."""
        partial = self.folder / f"{uuid4().hex}.partial"
        try:
            content = pickle.dumps(
                wrap_non_picklable_objects(entry, keep_wrapper=False)
            )
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(self.folder / f"{sha256(content).hexdigest()}.pkl")
        except Exception as error:
            with suppress(OSError):
                partial.unlink()
            return (
                f"Results could not be stored in {self.folder.parent} ({error}). The "
                "run went on, but a rerun will repeat that work. Free some space, or "
                "give memory a folder that can be written to."
            )
        return None
