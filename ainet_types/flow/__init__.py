"""Which cells can ever meet, found without running the program."""
