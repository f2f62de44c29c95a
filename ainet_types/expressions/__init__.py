"""The types of expressions, and what guards guarantee."""
