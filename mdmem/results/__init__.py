"""What operations return. The fields of these classes are the keys that `--json` prints.

A command that goes through the daemon loads only the module of its own result, so these modules
are small and import nothing of mdmem but each other.
"""
