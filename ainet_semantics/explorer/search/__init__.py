"""The states of a net, one after another, and what is noted of them."""
