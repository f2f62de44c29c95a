"""Ainet Core: from `.ain` files to a Program. See docs/core.md."""
