"""Runs on several machines, over NATS. See docs/cluster.md."""
