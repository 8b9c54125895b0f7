"""What every layer needs: errors, settings, local paths, locks, git and the socket."""
