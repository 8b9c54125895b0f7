"""Three-way merges of a file's text. Nothing here knows git or the disk."""
