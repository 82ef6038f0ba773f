"""The candidates of a search. The engine checks those of the searches in a model."""

from .._engine._candidate_list import check_count, list_candidates

__all__ = ["check_count", "list_candidates"]
