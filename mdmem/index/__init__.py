"""The catalog, the keyword index and the vectors, all derived from the files."""
