"""Shortcuts for k nearest neighbours."""
