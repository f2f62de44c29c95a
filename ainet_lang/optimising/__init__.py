"""Rewrites from a program to one with the same outcomes and calls. See docs/optimiser.md."""
