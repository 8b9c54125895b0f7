"""The command line: parse, call the vault, render."""
