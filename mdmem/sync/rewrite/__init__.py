"""History that is rewritten: purging it here, and following a remote that was force-pushed."""
