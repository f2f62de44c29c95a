"""Random programs that may deadlock, and a search that says whether they do."""
