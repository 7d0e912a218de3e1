"""Several speakers in one recording: channels, the times of utterances, and overlap."""
