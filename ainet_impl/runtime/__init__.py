"""Real runs: handlers answer the calls, and a journal outlives the process."""
