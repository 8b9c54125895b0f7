"""Sending commits: screening them, and getting past a host that refuses some."""
