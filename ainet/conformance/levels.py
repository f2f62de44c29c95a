"""The parts of the contract, and of Ainet beyond it, that an implementation may claim."""

LEVELS = {
    "kernel": "runs of the contract's nets",
    "loader": "refusing the files that the contract refuses",
    "extensions": "scopes, budgets, calls that hang, and the `ain.` operators",
    "diagnostics": "Ainet's own codes and limits",
}
CONTRACT = ("kernel", "loader")
