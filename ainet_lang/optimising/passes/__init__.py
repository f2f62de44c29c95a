"""The rewrites. Each says what would replace some cells; `pipeline` carries that out."""
