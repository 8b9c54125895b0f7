"""The outgoing gate: what may be committed and leave this machine, and what is held back."""
