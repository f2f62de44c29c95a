"""The transition relation, written to be read beside docs/semantics.md."""
