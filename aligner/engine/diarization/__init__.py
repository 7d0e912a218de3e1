"""Who speaks each word: by the sound, by known voices and labels, or by another diarizer's turns."""
