"""The net in memory, and the parts of the engine that run in Python."""
