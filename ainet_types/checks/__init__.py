"""What a program must satisfy to be well typed."""
