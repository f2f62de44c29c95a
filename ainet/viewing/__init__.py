"""Runs and explorations for the eye: a page to step through, a Perfetto trace, and pictures for notebooks."""

MAX_STEPS = 200_000
"""The most that a page holds of one run, unless it is asked for more."""
