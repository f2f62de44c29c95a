"""Finding the files of a program: imports, packages and `ainet.toml`."""
