"""What `check` and `explore` find, as SARIF 2.1.0."""
