"""Settings, mdmem's own folders, and which vault a call is about."""
