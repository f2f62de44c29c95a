"""What written types mean."""
