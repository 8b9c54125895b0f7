"""Agent clients: what their hooks send and expect, and where their settings live."""
