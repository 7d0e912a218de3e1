"""Our own JSON, and what is done with a stored result: finding its recording, and protecting its edits."""
