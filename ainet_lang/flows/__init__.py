"""From Flow to Core."""
