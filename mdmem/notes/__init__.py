"""One note: reading it, splicing edits into it, naming it and writing it."""
