"""What a program can cost, worked out from its source as formulas."""
