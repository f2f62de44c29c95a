"""What holds of the calculus, and how that is known. See docs/theory.md."""
