"""Building nets in Python: by hand, in families of any size, and at random with Hypothesis."""
