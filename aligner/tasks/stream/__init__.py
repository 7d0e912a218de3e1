"""Follow a known text as it is spoken, by running the core on the last few seconds of sound."""
