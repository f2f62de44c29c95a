"""Holding another implementation to the oracle. See docs/conformance.md."""
