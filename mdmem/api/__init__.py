"""`Vault`, the typed interface that every front end calls."""
