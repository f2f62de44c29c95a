"""Proofs that no reduction leads to a wait cycle."""
