"""From calls in Python to Flow source."""
