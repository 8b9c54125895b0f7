"""Running git, and reading the code repository around a folder."""
