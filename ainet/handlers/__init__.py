"""What answers a program's calls in a real run. See docs/handlers.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ainet_impl.runtime.handlers import Failure, Handler, Human, Reply, Request

if TYPE_CHECKING:
    from .configuration import configured
    from .tools.command import Command
    from .tools.mcp import Mcp
    from .web.http import Http
    from .web.model import Model

__all__ = ["Command", "Failure", "Handler", "Http", "Human", "Mcp", "Model", "Reply", "Request", "configured"]

_MODULES = {
    "Command": "tools.command",
    "Http": "web.http",
    "Mcp": "tools.mcp",
    "Model": "web.model",
    "configured": "configuration",
}


def __getattr__(name: str) -> Any:
    """Each kind is imported when it is first named, since httpx and mcp are slow to import."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
