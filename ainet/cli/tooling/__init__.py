"""The commands and habits that fit `ain` into a shell, an editor and a test run."""
