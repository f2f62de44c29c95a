"""Random session types, and the programs that follow them."""
