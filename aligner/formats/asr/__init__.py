"""Other speech recognisers' results: read them, and give them back with our times."""
