"""Laying source out. The line breaks are the author's; the space between and before tokens is not."""
