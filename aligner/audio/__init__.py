"""Read, resample and cut recordings."""
