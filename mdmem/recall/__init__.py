"""The context that is injected for agents: briefings, handoffs and instruction files."""
