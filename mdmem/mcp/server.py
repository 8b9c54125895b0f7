"""MCP over standard input and output, on the official SDK."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from mdmem.errors import MdmemError, storage_errors
from mdmem.mcp import resources
from mdmem.mcp.instructions import INSTRUCTIONS, READING
from mdmem.mcp.roots import NO_ROOTS, Roots
from mdmem.mcp.router import Router
from mdmem.mcp.schema import Opener, Tool
from mdmem.mcp.tools import tools_for
from mdmem.projects.caller import agent_name
from mdmem.version import __version__

T = TypeVar("T")


def _listed(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=tool.idempotent,
        open_world_hint=tool.open_world,
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=annotations,
    )


def _tool_result(text: str, *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(text=text.encode(errors="backslashreplace").decode())
    return types.CallToolResult(content=[content], is_error=is_error)


def _agent(context: ServerRequestContext[Any]) -> str:
    """Return the client's own name. It is never empty, since having one is what hides notes."""
    client = context.session.client_params
    name = client.client_info.name if client else ""
    return agent_name(name) or "agent"


def _session(context: ServerRequestContext[Any]) -> str | None:
    """Return the session that a call names, as those of Codex do."""
    meta: Mapping[str, Any] = context.meta or {}
    session = meta.get("sessionId")
    return session if isinstance(session, str) else None


async def _as_agent(
    router: Router, context: ServerRequestContext[Any], work: Callable[[Opener], T]
) -> T:
    def run() -> T:
        with storage_errors():
            return work(partial(router.open, _agent(context), _session(context)))

    return await anyio.to_thread.run_sync(run)


def _refuse_cursor(params: object) -> None:
    """Every list comes whole, so no cursor can be one that this server gave."""
    if getattr(params, "cursor", None):
        raise MCPError(types.INVALID_PARAMS, "that is not a cursor of this server's")


def make_server(router: Router, *, read_only: bool, admin: bool = False) -> Server[Any]:
    tools = {tool.name: tool for tool in tools_for(read_only=read_only, admin=admin)}
    roots = Roots(router)

    async def list_tools(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        _refuse_cursor(params)
        return types.ListToolsResult(tools=list(map(_listed, tools.values())))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in tools:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {params.name}; list the tools")
        if asking := await roots.follow(context, params):
            return asking
        try:
            work = partial(tools[params.name].call, arguments=params.arguments or {})
            text = await _as_agent(router, context, work)
        except MdmemError as error:
            return _tool_result(f"Error ({error.code}): {error}", is_error=True)
        if roots.have_failed and not (params.arguments or {}).get("project"):
            text += f"\n{NO_ROOTS}"
        return _tool_result(text, is_error=False)

    async def list_resources(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListResourcesResult:
        _refuse_cursor(params)
        await roots.follow(context, params)
        return await _as_agent(router, context, resources.listing)

    async def list_templates(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListResourceTemplatesResult:
        _refuse_cursor(params)
        return types.ListResourceTemplatesResult(resource_templates=[resources.TEMPLATE])

    async def read_resource(
        context: ServerRequestContext[Any], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        if asking := await roots.follow(context, params):
            return asking
        read = partial(resources.contents, params.uri, context.protocol_version)
        return await _as_agent(router, context, read)

    async def list_prompts(
        context: ServerRequestContext[Any], params: object
    ) -> types.ListPromptsResult:
        _refuse_cursor(params)
        return types.ListPromptsResult(prompts=[])

    server: Server[Any] = Server(
        "mdmem",
        version=__version__,
        instructions=READING if read_only else INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    changed = "notifications/roots/list_changed"
    server.add_notification_handler(changed, types.NotificationParams, roots.on_change)
    return server


def serve(router: Router, lines: Any = None, *, read_only: bool, admin: bool) -> None:
    """Serve on standard input and output, or on `lines` in their place."""

    async def run() -> None:
        server = make_server(router, read_only=read_only, admin=admin)
        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)
