"""Edit a recording by editing its text. `run.py` has the stages in order."""
