"""`mdmem serve`: pages for the owner, and MCP and hooks over HTTP."""
