"""Formats with tiers of intervals: Praat's TextGrid and ELAN."""
