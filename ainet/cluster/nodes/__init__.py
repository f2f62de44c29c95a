"""A node: a process that holds sites and makes calls, for any run that asks."""
