"""Searching in compiled code, by rewrites that are learnt from the oracle."""
