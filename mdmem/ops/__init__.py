"""What callers do with notes. Each operation is given a `VaultView` and nothing else."""
