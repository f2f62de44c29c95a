"""Static checks on a Program: types, sessions, effects and deadlock. See docs/checks.md.

PYTEST_DONT_REWRITE: the distribution has a pytest plugin, but this is no part of it.
"""
