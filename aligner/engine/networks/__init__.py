"""The small networks on top of Whisper that a calibration holds."""
