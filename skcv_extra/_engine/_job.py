"""One estimator on one set of rows: its candidates, its shortcuts and its memory."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from .._data import Rows, Splits
from .._estimators import check_inner_loops
from .._metrics import metrics_for, without_the_model
from .._shortcuts import SHORTCUTS
from .._sklearn_compat import Estimator, Params, Scorer
from .._warnings import warn
from ._candidates import Candidate, Candidates, distinct_models
from ._fingerprint import environment, fingerprint
from ._matching import Matcher
from ._memory import Folder, Location, Memory, check_memory, digest
from ._sharing import Sharing
from ._tasks import Shared
from ._work import ProcessCache, Settings, Target


class Job:
    """All that the tables of one estimator on `rows`, or on subsets of them, share."""

    def __init__(
        self,
        estimator: Estimator,
        rows: Rows,
        scorers: Mapping[str, Scorer],
        settings: Settings,
        memory: Location = None,
    ) -> None:
        self.estimator, self.rows = estimator, rows
        self.scorers, self.settings = scorers, settings
        # Before any fit, which could change a counter or a log that the code keeps.
        self.memory = Memory(self._folder_in(memory))
        self.candidates = Candidates(
            estimator,
            rows,
            share=bool(settings.shortcuts) and not settings.keep_models,
            key_of=self._key_of if self.memory.folder else None,
        )
        self.is_check_due = bool(settings.shortcuts) and not settings.keep_models
        # Under an unknown release, the shortcuts that have agreed with a refit.
        self.checked: set[str] | None = None
        self.memo = ProcessCache()
        self._sharing: dict[Hashable, Sharing] = {}
        self._shared: Shared | None = None

    def target_for(self, candidates: Sequence[Candidate], splits: Splits) -> Target:
        """Check the loops inside the candidates, and settle how they are scored."""
        settings = self.settings
        steps = distinct_models(s for c in candidates for s in c.steps_in_context)
        for estimator in steps:
            check_inner_loops(estimator, splits)
        models = distinct_models(candidate.scored_step for candidate in candidates)
        metrics = metrics_for(
            without_the_model(self.scorers, models, steps, splits.rows),
            splits,
            settings.aggregate,
            settings.unit,
            in_search=settings.in_search,
        )
        keeps_predictions = (
            settings.keep_predictions
            or len(splits) == 1  # its standard error comes from its rows
            or any(metric.pooled for metric in metrics)
        )
        return Target(splits, metrics, keeps_predictions)

    def context_of(self, candidates: Sequence[Candidate]) -> str:
        """Return a key for the whole list, if a score may depend on the rest of it.

        A converged shortcut starts from its solution for the previous value, and a
        seeded tree is cut from one that is grown for the whole list.
        """
        if not (self.memory.folder and self.settings.takes_converged):
            return ""
        models = distinct_models(candidate.steps[-1] for candidate in candidates)
        depend = [s for s in SHORTCUTS if s.converged or getattr(s, "redraws", False)]
        if not any(shortcut.knows(model) for shortcut in depend for model in models):
            return ""
        return digest(*sorted(str(candidate.key) for candidate in candidates))

    def matcher(self, targets: Iterable[Target]) -> Matcher:
        metrics = [metric for target in targets for metric in target.metrics]
        return Matcher(self.settings, metrics, self.checked)

    def sharing(self, targets: Iterable[Target]) -> Sharing:
        """Return which steps are fitted together, among all candidates so far."""
        matcher = self.matcher(targets)
        checked = None if self.checked is None else frozenset(self.checked)
        key = len(self.candidates), matcher.needs_model, checked, self.settings
        if key not in self._sharing:
            self._sharing = {key: matcher.sharing(self.candidates.all)}
        return self._sharing[key]

    def shared(self, targets: Sequence[Target]) -> Shared:
        """Return what workers need. It stays one object, to be sent only once."""
        old = self._shared
        known = old.targets if old else {}
        known = known | {id(target): target for target in targets}
        sharing = self.sharing(known.values()) if known else Sharing()
        if (
            old is None
            or (len(known), len(self.candidates))
            != (len(old.targets), len(old.candidates))
            or (known and sharing is not old.sharing)
        ):
            candidates = {candidate.key: candidate for candidate in self.candidates.all}
            self._shared = old = Shared(
                self.rows,
                candidates,
                sharing,
                known,
                self.settings,
                self.memory.folder,
                self.memo,
            )
        return old

    def give_up_shortcuts(self, reason: str) -> None:
        self.settings = replace(self.settings, shortcuts=False)
        self.candidates.shut(reason)

    def forget(self) -> None:
        """Free the outcomes and splits that are held in this process."""
        self.memory, self._shared = Memory(self.memory.folder), None

    def _folder_in(self, memory: Location) -> Folder | None:
        """Return the folder for all that candidates and splits have in common."""
        if (root := check_memory(memory)) is None:
            return None
        rows = replace(self.rows)  # without what they have cached
        common = environment(), self.estimator, rows, self.scorers, self.settings
        try:
            return Folder(root / "skcv_extra" / fingerprint(common))
        except Exception as error:
            _warn_unidentified(error)
            return None

    def _key_of(self, params: Params) -> Hashable:
        try:
            return fingerprint(sorted(params.items()))
        except Exception as error:
            _warn_unidentified(error)
            self.memory.folder = None
            return len(self.candidates)


def _warn_unidentified(error: Exception) -> None:
    warn(
        f"memory is not used, because the job cannot be identified ({error}). Use an "
        "estimator, parameters, scorer and data that can be pickled, with the globals "
        "that their code reads."
    )
