"""What several claims are about."""
