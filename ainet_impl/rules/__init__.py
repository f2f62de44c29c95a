"""What to do for each pair of cells, worked out once for both the interpreter and the compiler."""
