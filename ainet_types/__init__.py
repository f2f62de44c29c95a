"""Static checks on a Program: types, sessions, effects and deadlock. See docs/checks.md."""
