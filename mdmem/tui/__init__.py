"""`mdmem browse`: the vault in a terminal, on Textual."""
