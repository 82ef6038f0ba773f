"""Shortcuts for least squares, ridge and kernel ridge."""
