"""The net.json in the making: cells, wires, rules, and where each came from."""
