"""Align a folder or a manifest: finding the items, resuming, reporting, and running on Ray."""
