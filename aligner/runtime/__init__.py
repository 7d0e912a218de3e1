"""What every stage leans on: batches, stored tensors, files, limits and progress."""
