"""Runs that make real calls: starting and resuming them, answering for people, and the ledger."""
