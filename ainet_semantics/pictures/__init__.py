"""Graphviz pictures of nets, traces and state graphs."""
