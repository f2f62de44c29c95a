"""The executable semantics of Agent Interaction Nets. Its public face is the `ainet` package."""
