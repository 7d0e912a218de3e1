"""A batch over a sharded corpus: the same pipeline, with a result file for each piece of a shard."""
