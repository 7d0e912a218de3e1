"""Timelines for editing programs, which refer to the original file."""
