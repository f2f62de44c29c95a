"""The fast engine. It shares only the IR and its loader with the oracle; see docs/engine.md.

PYTEST_DONT_REWRITE: the distribution has a pytest plugin, but this is no part of it.
"""
