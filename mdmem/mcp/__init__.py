"""The MCP server: parse, call the vault, render."""
