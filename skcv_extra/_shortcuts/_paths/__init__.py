"""Paths on which a smaller model is the first part of a larger one."""
