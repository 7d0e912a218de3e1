"""Read transcripts, split them into words and match them with what was heard."""
