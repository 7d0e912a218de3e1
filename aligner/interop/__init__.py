"""A place in other speech-recognition pipelines: their results with our times, and Whisper with our timing."""
