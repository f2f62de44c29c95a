"""The executable semantics of Agent Interaction Nets. Its public face is the `ainet` package.

PYTEST_DONT_REWRITE: the distribution has a pytest plugin, but this is no part of it.
"""
