"""Reducing on several threads, each of which has a part of the net to itself."""
