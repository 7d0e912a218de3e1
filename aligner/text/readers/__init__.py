"""One reader for each format of transcript. `aligner.text.read` chooses among them."""
