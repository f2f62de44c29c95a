"""The fast engine. It shares only the IR and its loader with the oracle; see docs/engine.md."""
