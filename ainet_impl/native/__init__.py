"""Machine code for the rules that run often, generated through LLVM."""
