"""The kinds of evidence, and the label that each earns."""
