"""Which words are said in which window."""
