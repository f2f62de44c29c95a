"""The process that starts a run on a cluster, keeps its log and holds its hub."""
