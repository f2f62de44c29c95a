"""Whether two programs have the same observable behaviour. docs/comparing.md defines it."""
