"""Crews on Dask. Only `hiring` may be imported without it."""
