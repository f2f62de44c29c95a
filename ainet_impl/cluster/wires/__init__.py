"""Messages that arrive once and in order, over a network that promises neither."""
