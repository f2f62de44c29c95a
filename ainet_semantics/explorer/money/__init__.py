"""What runs spend, and how to search a program whose budget may run out."""
