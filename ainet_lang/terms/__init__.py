"""From the terms and statements of one body to cells and wires."""
