"""Notes as MCP resources, for clients that let a person attach one."""

from urllib.parse import quote, unquote

from mcp import MCPError, types

from mdmem.config.sources import VAULTS
from mdmem.errors import MdmemError
from mdmem.mcp import render
from mdmem.mcp.schema import Opener

PREFIX = "mdmem://note/"
MARKDOWN = "text/markdown"
# Some clients fetch every page as they start, so only the newest notes are listed.
LISTED = 200
WHOLE = 10**9
NOT_FOUND = -32002

TEMPLATE = types.ResourceTemplate(
    uri_template=PREFIX + "{+ref}",
    name="note",
    description="A note, by its path, id or title",
    mime_type=MARKDOWN,
)


def listing(opener: Opener) -> types.ListResourcesResult:
    try:
        notes = opener(None).notes(order="updated", limit=LISTED, source=VAULTS)
    except MdmemError:
        notes = []  # A client would call the server broken. The tools name the cause.
    resources = [
        types.Resource(
            uri=PREFIX + quote(note.path), name=note.path, title=note.title, mime_type=MARKDOWN
        )
        for note in notes
    ]
    return types.ListResourcesResult(resources=resources)


def contents(uri: str, protocol: str, opener: Opener) -> types.ReadResourceResult:
    try:
        note = opener(None).read(unquote(uri.removeprefix(PREFIX)))
    except MdmemError as error:
        has_own_code = error.code == "not_found" and protocol < "2026-07-28"
        raise MCPError(NOT_FOUND if has_own_code else types.INVALID_PARAMS, str(error)) from None
    text = types.TextResourceContents(uri=uri, text=render.note(note, WHOLE), mime_type=MARKDOWN)
    return types.ReadResourceResult(contents=[text])
