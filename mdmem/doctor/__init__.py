"""Checking an installation from end to end, and naming the fix for each fault."""
