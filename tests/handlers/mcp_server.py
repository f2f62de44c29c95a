"""A real MCP server, for the tests."""

import os
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import EmbeddedResource, TextResourceContents

server = MCPServer("test")


@server.tool(name="Op")
async def act(action: str, context: Context) -> dict[str, object]:
    if action == "fail":
        raise ToolError(f"bad {os.environ['TEST_KEY']}")
    if action == "crash":
        os.write(2, b"out of luck\n")
        os._exit(1)
    if action == "wait":
        try:
            await context.report_progress(1, 2, "waiting")
            await anyio.sleep(100)
        finally:
            Path("stopped").touch()
    return {"pid": os.getpid(), "env": list(os.environ), "meta": context.request_context.meta}


@server.tool()
def halves(numbers: list[float]) -> list[float]:
    return [number / 2 for number in numbers]


@server.tool(structured_output=False)
def read() -> EmbeddedResource:
    return EmbeddedResource(resource=TextResourceContents(uri="note:1", text="a note"))


server.run()
