"""From the text of a `.ain` file to its declarations."""
