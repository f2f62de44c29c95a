"""Steps and faults, told in the names that the program uses."""
