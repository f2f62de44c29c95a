"""The handlers that start a process."""
