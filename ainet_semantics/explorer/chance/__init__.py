"""Looking for faults by luck. What is found is real, but nothing is proved absent."""
