"""A program in a form that can be rewritten in place."""
