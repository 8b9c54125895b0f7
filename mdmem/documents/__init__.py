"""From PDFs, Office files and other documents to markdown."""
