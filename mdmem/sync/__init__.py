"""Git stores and transports; this package merges, and writes the working tree."""
