"""Run another version of the aligner in a new process."""

import os
from pathlib import Path


def path_for(checkout: Path) -> str:
    """Give the PYTHONPATH under which the aligner is imported from `checkout`, and all else as here."""
    return os.pathsep.join(filter(None, [str(checkout.resolve()), os.environ.get("PYTHONPATH")]))
