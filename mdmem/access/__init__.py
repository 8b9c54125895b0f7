"""The door to a vault: what a caller may see (`VaultView`) and change (`Transaction`)."""
