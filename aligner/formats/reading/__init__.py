"""A transcript to read: paragraphs by speaker, with time stamps. Each form of it reads back as a transcript."""
