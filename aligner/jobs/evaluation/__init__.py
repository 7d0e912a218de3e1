"""Hold results against reference times."""
