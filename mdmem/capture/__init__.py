"""Recording agents' sessions. `events`, `tools` and `spool` load in hooks, and stay light."""
