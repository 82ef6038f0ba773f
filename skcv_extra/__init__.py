"""Honest model selection for scikit-learn, at a fraction of the time."""

__version__ = "0.1.0"
