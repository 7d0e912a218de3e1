"""Each file format's reader and writer. `read` chooses a reader, and `aligner.writers` a writer."""
