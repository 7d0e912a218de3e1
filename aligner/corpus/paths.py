"""Find the file that a row of a manifest or a shard names."""

import os
import re
from collections.abc import Sequence

_IN_NO_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for bytes that are no UTF-8


def path_problem(typed: str) -> str | None:
    """Say why this cannot be a file's path, if it cannot."""
    if _IN_NO_NAME.search(typed):
        return f"{typed[:60]!r} cannot be the name of a file"
    return f"{typed}: download it first, and give its path" if "://" in typed else None


def find_from(typed: str, folders: Sequence[str]) -> tuple[str, str]:
    """Give the file and the first of the folders that leads to it, or else the first. It may have Windows's slashes."""
    path = os.path.expanduser(typed)
    if "\\" in path or not os.path.isabs(path):
        for form in dict.fromkeys((path, path.replace("\\", "/"))):
            for folder in folders:
                if os.path.lexists(found := os.path.join(folder, form)):
                    return found, folder
    return os.path.join(folders[0], path), folders[0]
