"""The background process of a vault, and the way front ends reach it."""
