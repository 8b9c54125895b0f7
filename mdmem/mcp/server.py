"""MCP over standard input and output, on the official SDK."""

import re
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from mdmem.base.errors import MdmemError, invalid, storage_errors
from mdmem.base.version import __version__
from mdmem.daemon.client import Client
from mdmem.mcp.schema import Tool
from mdmem.mcp.tools import INSTRUCTIONS, TOOLS


def _listed(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=tool.idempotent,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=annotations,
    )


def _agent(context: ServerRequestContext[Any]) -> str:
    """The client's own name. It is never empty, since having one is what hides notes."""
    client = context.session.client_params
    name = client.client_info.name if client else ""
    return re.sub(r"[^\w.]+", "-", name)[:64].strip("-") or "agent"


def _run(client: Client, agent: str, name: str, arguments: dict[str, Any]) -> str:
    def vault(method: str, **given: Any) -> dict[str, Any]:
        return (
            client.status(agent)
            if method == "status"
            else client.call(method, agent=agent, **given)
        )

    for tool in TOOLS:
        if tool.name == name:
            with storage_errors():
                return tool.call(vault, arguments)
    raise invalid(f"there is no tool {name}", "list the tools")


def make_server(client: Client) -> Server[Any]:
    async def list_tools(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in TOOLS])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        work = partial(_run, client, _agent(context), params.name, params.arguments or {})
        try:
            text, failed = await anyio.to_thread.run_sync(work), False
        except MdmemError as error:
            text, failed = f"Error ({error.code}): {error}", True
        content = types.TextContent(text=text.encode(errors="backslashreplace").decode())
        return types.CallToolResult(content=[content], is_error=failed)

    return Server(
        "mdmem",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(client: Client) -> None:
    async def run() -> None:
        server = make_server(client)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
