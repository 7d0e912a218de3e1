"""`align clips`: cut results into a dataset of short recordings with their text."""
