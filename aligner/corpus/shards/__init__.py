"""Read corpora in Parquet, WebDataset, lhotse and Kaldi, shard by shard. None of it imports PyTorch."""
