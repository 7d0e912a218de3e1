"""Give openai-whisper our word timing."""
