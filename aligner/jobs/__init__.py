"""Work from files to files, built on the API: batches, books, clips, training and evaluation."""
