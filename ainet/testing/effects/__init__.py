"""Random workflows that make calls, and properties of their runs."""
