"""Pronunciations, and the times of their phones."""
