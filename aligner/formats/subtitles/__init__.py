"""Subtitle formats. `cues` decides what is shown when, and each writer spells that out."""
