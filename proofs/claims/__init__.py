"""One module for each claim."""

from importlib import import_module
from pkgutil import iter_modules

from ..method.results import Result, Tie


def contents() -> dict[str, dict[str, Result | Tie]]:
    """The results and ties of each claim, by name."""
    modules = {each.name: import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)}
    return {
        claim: {name: each for name, each in vars(module).items() if isinstance(each, Result | Tie)}
        for claim, module in modules.items()
    }
