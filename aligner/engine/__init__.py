"""The stages of the pipeline, and the tables and batching that they share."""
