"""From each kind of declaration to its part of the net.json."""
