"""Load Whisper and run it: encode, listen, teacher-force."""
