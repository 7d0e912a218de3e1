"""Load Whisper and run it: encode, transcribe, teacher-force."""
