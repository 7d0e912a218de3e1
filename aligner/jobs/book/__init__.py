"""`align book`: make a read-along EPUB from a book and its audio."""
