"""Agents that are `async def` functions: what the net knows of one, and how it is run."""
