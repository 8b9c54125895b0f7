"""Using a running `mdmem serve` from a machine that has no vault."""
