"""Flow v0.1, the dialect of agents with mailboxes: its text, its FlowSpec, and its nets."""
