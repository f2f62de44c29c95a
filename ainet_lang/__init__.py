"""Ainet Core: from `.ain` files to a Program. See docs/core.md.

PYTEST_DONT_REWRITE: the distribution has a pytest plugin, but this is no part of it.
"""
