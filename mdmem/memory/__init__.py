"""What callers do with notes, and which notes each caller may see."""
