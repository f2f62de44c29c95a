"""The part of a net that one location owns."""
