"""Subtitles: `cues` decides what is shown when, and each of `srt`, `vtt`, `ass` and `lrc` spells it out."""
