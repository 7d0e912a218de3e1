"""Run a version of the aligner in a new process."""

import os
from pathlib import Path


def path_for(checkout: Path) -> str:
    """Give the PYTHONPATH under which the aligner is imported from `checkout`, and all else as here."""
    return os.pathsep.join(filter(None, [str(checkout.resolve()), os.environ.get("PYTHONPATH")]))


def keep_bytecode() -> None:
    """Let new processes keep their bytecode, as pip installs it. Some images have none, and forbid writing any."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path.home() / ".cache/wavefront-aligner/bytecode"))
