"""Where a caller works: its repository, its project, and the code that notes are about."""
