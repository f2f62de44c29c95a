"""Whether a trace that another engine wrote is a run of the semantics."""
