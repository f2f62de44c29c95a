"""Random expressions, and the programs that compute with them."""
