"""Checking the properties that a user states."""
