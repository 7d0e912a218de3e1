"""Read an EPUB's package and pages, edit them in place, and upgrade EPUB 2 to 3."""
