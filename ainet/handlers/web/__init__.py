"""The handlers that speak HTTP."""
