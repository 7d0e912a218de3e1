"""Transcribe the windows that have no text, or whose text is in doubt."""
