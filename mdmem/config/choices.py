"""The values that some arguments can take. Front ends list them without loading their logic."""

SCOPES = ("global", "project", "branch", "session")
EXPANSIONS = ("passage", "block", "section")
