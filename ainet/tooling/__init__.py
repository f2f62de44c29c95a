"""What surrounds a program: finding its files, formatting them, starting a project, and testing it."""
