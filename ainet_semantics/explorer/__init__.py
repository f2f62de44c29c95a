"""The search over every schedule and every answer of the effects."""
