"""Decide which words are spoken in which window."""
