"""The causal past of one output of a run. docs/comparing.md says what is in it."""
