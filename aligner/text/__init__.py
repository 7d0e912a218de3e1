"""Words, labels, notes and sentences of a transcript. It knows no file format."""
