"""Files outside the notes: local state, locks, path patterns and sections of other files."""
